// The parsers of disk images, of their copies between hosts, and of backups.
#include <map>

#include "archive/reader.h"
#include "archive/writer.h"
#include "base/crypto.h"
#include "base/socket_pair.h"
#include "base/units.h"
#include "drivers/images/chain_reader.h"
#include "drivers/images/checksum.h"
#include "drivers/images/decompress.h"
#include "drivers/images/gate.h"
#include "drivers/images/pieces.h"
#include "drivers/images/qemu_img.h"
#include "parsers/parsers.h"

namespace tutti::fuzz {
namespace {

using namespace std::string_literals;

bool CheckImageHeader(const std::string& input) {
  std::string file = input;
  file.resize(std::max<size_t>(file.size(), images::kSectorBytes));
  const StatusOr<std::string> format =
      images::RecogniseFormat(file, file.substr(file.size() - images::kSectorBytes));
  if (!Accepted(format)) return false;
  Require(file.starts_with("QFI\xfb") == (*format == "qcow2"), "qcow2 is known by its signature");
  Require(*format != "qcow2" || file.substr(8, 8) == std::string(8, '\0'), "no backing file passes the gate");
  return true;
}

// The first line is the format.
bool CheckImageInfo(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  const StatusOr<int64_t> size = images::ParseImageInfo(parts[1], parts[0]);
  Require(!size.ok() || (*size >= 0 && *size <= 1024 * kTiB), "a disk has a possible size");
  return Accepted(size);
}

bool CheckImageMap(const std::string& input) {
  const StatusOr<std::vector<images::Extent>> extents = images::ParseExtents(input, 2, 1024, 8192);
  if (!Accepted(extents)) return false;
  int64_t reached = 1024;
  for (const images::Extent& extent : *extents) {
    Require(extent.end >= reached, "extents are in order");
    Require(extent.file >= -1 && extent.file < 2 && reached + extent.shift >= 0,
            "data lies in a file of the chain");
    reached = extent.end;
  }
  Require(reached == 8192, "the extents cover the range");
  return true;
}

bool CheckCopyProgress(const std::string& input) {
  const std::optional<int> percent = images::ParsePercentage(input);
  Require(!percent || (*percent >= 0 && *percent <= 100), "progress is a percentage");
  return percent.has_value();
}

bool CheckChecksumList(const std::string& input) {
  const StatusOr<std::string> checksum = images::FindChecksum(input, "a.img");
  if (!Accepted(checksum)) return false;
  const std::string digits = checksum->substr(7);
  Require(HexDecode(digits) && checksum->starts_with(fmt::format("sha{}:", 4 * digits.size())),
          "a checksum is whole");
  return true;
}

StatusOr<std::string> Decompress(std::string_view file, size_t piece_size) {
  std::string output;
  const auto decompressor = images::Decompressor::For(file, [&](std::string_view piece) {
    output += piece;
    return output.size() > kMiB ? OutOfRange("it is too large") : OkStatus();
  });
  for (size_t at = 0; at < file.size(); at += piece_size)
    RETURN_IF_ERROR(decompressor->Write(file.substr(at, piece_size)));
  RETURN_IF_ERROR(decompressor->Finish());
  return output;
}

bool CheckCompressed(const std::string& input) {
  const StatusOr<std::string> at_once = Decompress(input, input.size());
  const StatusOr<std::string> in_pieces = Decompress(input, 7);
  if (!Accepted(at_once) || !Accepted(in_pieces)) return false;
  Require(*at_once == *in_pieces, "it does not matter how a file arrives");
  return true;
}

constexpr int64_t kDiskBytes = 4096;

bool CheckPieces(const std::string& input) {
  const auto sink = [](int64_t offset, std::string_view bytes) {
    Require(offset >= 0 && offset + std::ssize(bytes) <= kDiskBytes, "a piece lies within the disk");
    return OkStatus();
  };
  return Accepted(images::ReceivePieces(SocketThatSays(input).get(), kDiskBytes, {}, sink));
}

std::string StreamOfPieces() {
  SocketPair ends = Must(MakeSocketPair());
  const auto pieces = [](const images::PieceSink& sink) { return sink(kDiskBytes - 4, "data"); };
  Must(images::SendPieces(pieces, ends.theirs.get(), {}));
  ends.theirs.Close();
  return Must(ReadAll(ends.ours.get(), kMiB));
}

archive::Manifest GuestManifest() {
  archive::Manifest manifest = archive::NewManifest("host", FromUnixSeconds(1'800'000'000));
  manifest.mutable_guest()->add_volumes()->mutable_metadata()->set_name("root");
  return manifest;
}

std::string PackedGuest() {
  const std::unique_ptr<archive::Writer> writer = Must(archive::Writer::Begin(GuestManifest()));
  Must(writer->AddMember(archive::DiskMember(0), "disk"));
  Must(writer->Finish());
  return writer->TakeOutput();
}

bool CheckArchive(const std::string& input) {
  const StatusOr<archive::Reader> reader = archive::Reader::Open(ScratchFile("backup", input));
  if (!Accepted(reader)) return false;
  std::map<std::string, std::string> members;
  Must(reader->ReadMembers([&](const std::string& name, std::string_view piece) {
    members[name] += piece;
    return OkStatus();
  }));
  for (const auto& [name, checksum] : reader->checksums())
    Require(HexEncode(Sha256(members.at(name))) == checksum, "each member has its checksum");
  return true;
}

// In an archive, a changed manifest or list would not get past the checksums.
bool CheckManifest(const std::string& input) {
  if (!Accepted(archive::CheckVersion(input))) return false;
  const StatusOr<archive::Manifest> manifest = archive::DecodeManifest(input);
  if (!Accepted(manifest)) return false;
  Require(Must(archive::DecodeManifest(Must(archive::EncodeManifest(*manifest)))).DebugString() ==
              manifest->DebugString(),
          "a manifest is read as it was written");
  return true;
}

bool CheckArchiveChecksums(const std::string& input) {
  const StatusOr<archive::Checksums> checksums = archive::DecodeChecksums(input);
  if (!Accepted(checksums)) return false;
  for (const auto& [name, checksum] : *checksums) {
    Require(input.find(checksum + "  " + name) != std::string::npos, "each checksum has its line");
    if (!archive::IsStateFile(name)) continue;
    Require(Path(name).is_relative() && Path(name).lexically_normal() == name,
            "a state file stays in its folder");
  }
  return true;
}

std::string At(size_t offset, const std::string& bytes) { return std::string(offset, '\0') + bytes; }

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  const std::string digits(64, 'a');
  // The word "disk", from gzip and from xz.
  const std::string gzip = HexDecode("1f8b08000000000000034bc92cce060002dd740c04000000").value();
  const std::string xz = HexDecode(
                             "fd377a585a000000ff12d941020021010c0000008f98419c0100036469736b000001140467a6450"
                             "906729e7a010000000000595a")
                             .value();
  return {
      {"image-header",
       CheckImageHeader,
       {"QFI\xfb\0\0\0\3"s + At(96, ""), "KDMV" + At(8, "\1"), "vhdxfile", At(64, "\x7f\x10\xda\xbe"),
        At(512, "conectix") + At(504, ""), " <p>"}},
      {"image-info",
       CheckImageInfo,
       {R"(vmdk
{"virtual-size": 512, "backing-filename": 0,)"
        R"( "format-specific": {"data": {"create-type": "streamOptimized", "data-file": 0}}})"}},
      {"image-map",
       CheckImageMap,
       {R"([{"start": 1024, "length": 512, "depth": 1, "zero": false, "data": true, "offset": 65536},)"
        R"( {"start": 1536, "length": 4096, "depth": 0, "zero": true, "data": false}])"}},
      {"copy-progress", CheckCopyProgress, {"    (0.00/100%)\r    (12.34/100%)\r"}},
      {"checksum-list", CheckChecksumList, {"# a\n" + digits + " *b/a.img\n", "SHA256 (a.img) = " + digits}},
      {"compressed", CheckCompressed, {gzip + At(2, gzip), xz, PackedGuest()}},
      {"pieces", CheckPieces, {StreamOfPieces()}},
      {"archive", CheckArchive, {PackedGuest(), Must(Decompress(PackedGuest(), kMiB))}},
      {"manifest", CheckManifest, {Must(archive::EncodeManifest(GuestManifest()))}},
      {"archive-checksums", CheckArchiveChecksums, {digits + "  tls/ca.crt\n" + digits + "  secret.key\n"}},
  };
}

}  // namespace tutti::fuzz
