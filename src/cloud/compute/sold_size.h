#pragma once

namespace tutti::compute {

// On a managed machine, "TEMPLATE/NUMBER": the size that it is sold as, which can have a price of its own.
inline constexpr char kSoldSizeAnnotation[] = "tutti/size";

}  // namespace tutti::compute
