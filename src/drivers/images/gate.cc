#include "drivers/images/gate.h"

#include <fcntl.h>

#include "base/json.h"
#include "base/strings.h"
#include "base/units.h"
#include "drivers/images/file_io.h"
#include "drivers/images/qemu_img.h"

namespace tutti::images {
namespace {

using namespace std::string_view_literals;

Status RefersToAnotherFile(std::string_view how) {
  return InvalidArgument(
      "the image refers to another file ({}); make one that stands alone with `qemu-img convert -O qcow2`",
      how);
}

bool HasAt(std::string_view bytes, size_t offset, std::string_view magic) {
  return bytes.substr(offset, magic.size()) == magic;
}

bool IsZeroAt(std::string_view bytes, size_t offset, size_t count) {
  return bytes.substr(offset, count).find_first_not_of('\0') == std::string_view::npos;
}

StatusOr<std::string> CheckQcow2Header(std::string_view head) {
  constexpr size_t kVersion = 7, kBackingOffset = 8, kEncryption = 32, kIncompatibleFeatures = 79;
  constexpr unsigned kExternalDataFile = 4;
  if (!IsZeroAt(head, kBackingOffset, 8)) return RefersToAnotherFile("a backing file");
  if (head[kVersion] >= 3 && (static_cast<uint8_t>(head[kIncompatibleFeatures]) & kExternalDataFile) != 0) {
    return RefersToAnotherFile("a data file");
  }
  if (!IsZeroAt(head, kEncryption, 4)) {
    return InvalidArgument("the image is encrypted; decrypt it with `qemu-img convert` first");
  }
  return "qcow2";
}

StatusOr<std::string> CheckVmdkHeader(std::string_view head) {
  constexpr size_t kCapacity = 12;
  // With no capacity of its own, the file is only a wrapper around a list of extents.
  if (IsZeroAt(head, kCapacity, 8)) return RefersToAnotherFile("VMDK extents");
  if (head.find("parentFileNameHint") != std::string_view::npos) return RefersToAnotherFile("a parent disk");
  return "vmdk";
}

StatusOr<std::string> CheckVhdFooter(std::string_view footer) {
  constexpr size_t kDiskType = 60;
  if (HasAt(footer, kDiskType, "\0\0\0\4"sv)) return RefersToAnotherFile("a parent disk");
  return "vpc";
}

// The start of the file as lower-case text, whichever way it was encoded.
std::string AsLooseText(std::string_view head) {
  std::string text = ToLower(head.substr(0, kSectorBytes));
  std::erase(text, '\0');
  return text.substr(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf\xff\xfe"), text.size()));
}

Status RefuseText(std::string_view head) {
  const std::string text = AsLooseText(head);
  for (const std::string_view tag :
       {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--", "<script", "<meta"}) {
    if (text.starts_with(tag)) {
      return InvalidArgument(
          "this is a web page (HTML or XML), not a disk image; use the link to the file itself");
    }
  }
  if (text.starts_with("version https://git-lfs")) {
    return InvalidArgument("this is a Git LFS pointer, not a disk image; get the file with `git lfs pull`");
  }
  if (text.starts_with("# disk descriptorfile") || text.find("\ncreatetype=") != std::string::npos) {
    return RefersToAnotherFile("VMDK extents");
  }
  return OkStatus();
}

// Anything unknown is taken for a raw disk, so what people send by mistake must be known.
Status RefuseOtherFormats(std::string_view head) {
  struct Signature {
    size_t offset;
    std::string_view magic;
    std::string_view what;
  };
  static constexpr Signature kOthers[] = {
      {257, "ustar", "a tar or OVA archive"},
      {0, "PK\3\4", "a zip archive"},
      {0, "7z\xbc\xaf\x27\x1c", "a 7z archive"},
      {0, "Rar!\x1a\7", "a RAR archive"},
      {4, "1AY&SY", "a bzip2 file"},
      {0, "\4\x22\x4d\x18", "an LZ4 file"},
      {0, "\x1f\x8b\x08", "compressed twice"},
      {0, "\xfd\x37zXZ", "compressed twice"},
      {0, "\x28\xb5\x2f\xfd", "compressed twice"},
      {0, "QED\0"sv, "a QED image"},
      {0, "COWD", "a VMFS sparse disk"},
      {0, "Withou", "a Parallels image"},
  };
  for (const Signature& other : kOthers) {
    if (!HasAt(head, other.offset, other.magic)) continue;
    return InvalidArgument("the file is {}; unpack or convert it to raw, ISO, qcow2, VMDK, VHD, VHDX or VDI",
                           other.what);
  }
  return OkStatus();
}

// qemu-img reads what lies past the end of a qcow2 file as zeros, so a cut one would convert without a word.
Status CheckQcow2IsWhole(const OpenChain& input, const CancelToken& cancel) {
  // A check ends with 3 if clusters are only leaked, which loses no data.
  const RunOptions options{.timeout = 10min, .cancel = cancel};
  Status checked =
      RunQemuImg({"check", "-q", input.name}, input, -1, options, /*harmless_status=*/3).status();
  if (!absl::IsInvalidArgument(checked)) return checked;
  return InvalidArgument(
      "the qcow2 file is cut short or damaged; get a complete copy, or try `qemu-img check -r all`");
}

// Returns the size of the disk inside.
StatusOr<int64_t> AskQemuImg(const DiskFile& file, const CancelToken& cancel) {
  ASSIGN_OR_RETURN(const OpenChain input, OpenChain::Open({file}));
  ASSIGN_OR_RETURN(const std::string info, QueryQemuImg({"info"}, input, cancel));
  ASSIGN_OR_RETURN(const int64_t size, ParseImageInfo(info, file.format));
  if (file.format == "qcow2") RETURN_IF_ERROR(CheckQcow2IsWhole(input, cancel));
  return size;
}

}  // namespace

StatusOr<std::string> RecogniseFormat(std::string_view head, std::string_view tail) {
  if (HasAt(head, 0, "QFI\xfb")) return CheckQcow2Header(head);
  if (HasAt(head, 0, "KDMV")) return CheckVmdkHeader(head);
  if (HasAt(head, 0, "vhdxfile")) return "vhdx";
  if (HasAt(head, 64, "\x7f\x10\xda\xbe")) return "vdi";
  if (HasAt(head, 0, "conectix")) return CheckVhdFooter(head);
  RETURN_IF_ERROR(RefuseText(head));
  RETURN_IF_ERROR(RefuseOtherFormats(head));
  if (HasAt(tail, 0, "conectix")) return CheckVhdFooter(tail);  // A fixed VHD has its footer only.
  return "raw";
}

StatusOr<int64_t> ParseImageInfo(std::string_view json, std::string_view format) {
  const Json info = ParsePeerJson(json);
  if (!info.is_object()) return InvalidArgument("qemu-img's answer about the image is not JSON");
  const Json& details = Member(Member(info, "format-specific"), "data");
  if (Member(info, "backing-filename").is_string()) return RefersToAnotherFile("a backing file");
  if (Member(details, "data-file").is_string()) return RefersToAnotherFile("a data file");
  if (format == "vmdk") {
    const std::string type = TextIn(details, "create-type");
    if (type != "monolithicSparse" && type != "streamOptimized") return RefersToAnotherFile("VMDK extents");
  }
  const int64_t size = NumberIn(info, "virtual-size");
  if (size > 1024 * kTiB) return OutOfRange("the image claims to hold a disk of more than 1024 TiB");
  return std::max<int64_t>(size, 0);
}

StatusOr<ImageInfo> InspectImage(const Path& path, const CancelToken& cancel) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  ASSIGN_OR_RETURN(int64_t size, FileSize(file.get()));
  std::string head(16 * kKiB, '\0');
  std::string tail(kSectorBytes, '\0');
  RETURN_IF_ERROR(ReadPadded(file.get(), 0, head));
  RETURN_IF_ERROR(ReadPadded(file.get(), std::max<int64_t>(size - kSectorBytes, 0), tail));
  ASSIGN_OR_RETURN(const std::string format, RecogniseFormat(head, tail));
  if (format != "raw") {
    ASSIGN_OR_RETURN(size, AskQemuImg({path, format}, cancel));
  }
  if (size <= 0) return InvalidArgument("the image is empty");
  return ImageInfo{format, (size + kSectorBytes - 1) / kSectorBytes * kSectorBytes};
}

}  // namespace tutti::images
