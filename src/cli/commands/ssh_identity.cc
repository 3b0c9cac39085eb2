#include "cli/commands/ssh_identity.h"

#include "base/crypto.h"
#include "base/process.h"
#include "base/ssh_key.h"
#include "base/strings.h"

namespace tutti::cli {
namespace {

// Both halves appear together, by a rename of their folder that only the first maker can win.
Status MakeSshKey(const Path& key) {
  ASSIGN_OR_RETURN(const Path keygen, FindProgram("ssh-keygen", "openssh-client"));
  const Path draft = fmt::format("{}.{}", key.parent_path().native(), HexEncode(RandomBytes(4)));
  RETURN_IF_ERROR(MakeDirectories(draft));
  Status status = RunChecked({.argv = {keygen, "-q", "-t", "ed25519", "-N", "", "-C", "tutti", "-f",
                                       draft / key.filename()}})
                      .status();
  if (status.ok()) status = RenameDurably(draft, key.parent_path());
  RETURN_IF_ERROR(RemovePath(draft));
  return PathExists(key) ? OkStatus() : status;
}

}  // namespace

Path SshKeyPath(const Path& config_folder) {
  std::error_code ignored;
  return std::filesystem::absolute(config_folder / "ssh" / "id_ed25519", ignored);
}

StatusOr<std::string> EnsureSshKey(const Path& config_folder) {
  const Path key = SshKeyPath(config_folder);
  if (!PathExists(key)) RETURN_IF_ERROR(Annotate(MakeSshKey(key), "making an SSH key"));
  const Path public_half = key.native() + ".pub";
  ASSIGN_OR_RETURN(const std::string text, ReadFile(public_half));
  ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                   Annotate(ParseSshPublicKeys(text), public_half.native()));
  return Join(keys, "\n");
}

}  // namespace tutti::cli
