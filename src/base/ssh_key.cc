#include "base/ssh_key.h"

#include <algorithm>
#include <array>

#include "base/ssh_wire.h"
#include "base/strings.h"

namespace tutti {
namespace {

struct SshKeyType {
  std::string_view name;
  size_t fields;  // In its wire form, the name included.
};

constexpr std::array<SshKeyType, 7> kSshKeyTypes = {{
    {"ssh-ed25519", 2},
    {"ssh-rsa", 3},
    {"ecdsa-sha2-nistp256", 3},
    {"ecdsa-sha2-nistp384", 3},
    {"ecdsa-sha2-nistp521", 3},
    {"sk-ssh-ed25519@openssh.com", 3},
    {"sk-ecdsa-sha2-nistp256@openssh.com", 4},
}};

const SshKeyType* FindSshKeyType(std::string_view name) {
  const auto* type = std::ranges::find(kSshKeyTypes, name, &SshKeyType::name);
  return type == kSshKeyTypes.end() ? nullptr : type;
}

// The type that base64 text holds a whole key of. The wire form is a row of strings, each after its length.
const SshKeyType* TypeOfKeyData(std::string_view base64) {
  const std::string blob = Base64Decode(base64).value_or("");
  std::vector<std::string_view> fields;
  for (std::string_view rest = blob; !rest.empty();) {
    const std::optional<std::string_view> field = TakeSshString(rest);
    if (!field || field->empty()) return nullptr;
    fields.push_back(*field);
  }
  const SshKeyType* type = fields.empty() ? nullptr : FindSshKeyType(fields[0]);
  return type != nullptr && type->fields == fields.size() ? type : nullptr;
}

// Turns each block of RFC 4716 into one line of OpenSSH's form.
std::vector<std::string> UnfoldKeyBlocks(const std::vector<std::string>& lines) {
  std::vector<std::string> unfolded;
  std::optional<std::string> data;
  bool header_continues = false;
  for (const std::string& untrimmed : lines) {
    const std::string_view line = Trim(untrimmed);
    if (line.starts_with("---- BEGIN SSH2 PUBLIC KEY")) {
      data = "";
    } else if (!data) {
      if (!line.empty() && !line.starts_with('#')) unfolded.emplace_back(line);
    } else if (line.starts_with("---- END")) {
      const SshKeyType* type = TypeOfKeyData(*data);
      unfolded.push_back(fmt::format("{} {}", (type != nullptr ? *type : kSshKeyTypes[0]).name, *data));
      data.reset();
    } else if (header_continues || line.find(':') != std::string_view::npos) {
      header_continues = line.ends_with('\\');
    } else {
      *data += line;
    }
  }
  if (data) unfolded.push_back(fmt::format("{} {}", kSshKeyTypes[0].name, *data));
  return unfolded;
}

// Judges the text with its spaces as they would be stored, since a stored key is parsed again at each update.
// The dashes tell armour from a comment.
bool HoldsPrivateKey(std::string_view text) {
  const std::string spaced = Join(Words(ReplaceAll(text, "\xC2\xA0", " ")), " ");
  return spaced.find("PRIVATE KEY----") != std::string::npos ||
         spaced.find("PRIVATE KEY ----") != std::string::npos ||
         spaced.find("PuTTY-User-Key-File") != std::string::npos;
}

StatusOr<std::string> ParseKeyLine(std::string_view line) {
  std::vector<std::string> words = Words(ReplaceAll(line, "\xC2\xA0", " "));
  if (words.empty() || FindSshKeyType(words[0]) == nullptr) {
    return InvalidArgument(
        "is not an SSH public key; paste the one line of a file such as ~/.ssh/id_ed25519.pub, which starts "
        "with ssh-ed25519, ssh-rsa or ecdsa-sha2-");
  }
  if (words.size() < 2 || TypeOfKeyData(words[1]) != FindSshKeyType(words[0])) {
    return InvalidArgument("is cut short or damaged; copy the whole line of the .pub file again");
  }
  return Abbreviate(Join(words, " "), words[0].size() + words[1].size() + 256);
}

}  // namespace

StatusOr<std::vector<std::string>> ParseSshPublicKeys(std::string_view text) {
  ASSIGN_OR_RETURN(const std::string decoded, Annotate(DecodeText(text), "the SSH key"));
  const std::string plain = ReplaceAll(decoded, "\xEF\xBB\xBF", "");
  if (HoldsPrivateKey(plain)) {
    return InvalidArgument(
        "this is a private key, which must stay with you and was not stored; give the public key, from the "
        "file that ends in .pub");
  }
  std::vector<std::string> keys;
  int number = 0;
  for (const std::string& line : UnfoldKeyBlocks(Split(plain, '\n'))) {
    ++number;
    StatusOr<std::string> key = ParseKeyLine(line);
    if (!key.ok()) return InvalidArgument("key {} {}", number, MessageOf(key.status()));
    if (std::ranges::find(keys, *key) == keys.end()) keys.push_back(*std::move(key));
  }
  if (keys.empty()) return InvalidArgument("the SSH key is empty; paste the line of a .pub file");
  return keys;
}

}  // namespace tutti
