#include "base/master_key.h"

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti {
namespace {

constexpr size_t kMasterKeyBytes = 32;

}  // namespace

StatusOr<std::string> ReadMasterKey(const Path& key_file, bool create) {
  if (!PathExists(key_file)) {
    if (!create) {
      return FailedPrecondition(
          "{} is missing, and the stored secrets cannot be read without it; restore it from a backup",
          key_file.native());
    }
    RETURN_IF_ERROR(WriteFileAtomically(key_file, HexEncode(RandomBytes(kMasterKeyBytes)) + "\n"));
  }
  using std::filesystem::perms;
  std::error_code ignored;
  if ((std::filesystem::status(key_file, ignored).permissions() & (perms::group_all | perms::others_all)) !=
      perms::none) {
    return FailedPrecondition("other users can read {0}; run `chmod 600 {0}`", key_file.native());
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(key_file));
  const std::optional<std::string> key = HexDecode(Trim(text));
  if (!key || key->size() != kMasterKeyBytes)
    return DataLoss("{} is damaged; restore it from a backup", key_file.native());
  return *key;
}

}  // namespace tutti
