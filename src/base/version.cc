#include "base/version.h"

namespace tutti {

std::string_view Version() { return TUTTI_VERSION; }

}  // namespace tutti
