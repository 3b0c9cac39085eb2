// Disk files in a pool's folder. Every method blocks, is thread-safe and can be repeated after a crash;
// what it made is durable when it returns.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/cancel.h"
#include "base/files.h"

namespace tutti::images {

// A file and its format in QEMU's words ("raw", "qcow2", "vmdk", ...). Nothing but Inspect probes a format.
struct DiskFile {
  Path path;
  std::string format;
};

// A disk as files, top first. The names of backing files inside them are never followed.
using Chain = std::vector<DiskFile>;

// How long work is stopped and followed.
struct Work {
  CancelToken cancel;
  // The total is zero if it is not known.
  std::function<void(int64_t done, int64_t total)> progress = [](int64_t, int64_t) {};
};

// What an arriving file must satisfy.
struct Expectation {
  // "sha256:HEX" or "sha512:HEX" of the bytes as they arrive, in lower case; or blank.
  std::string checksum;
  // The most bytes, both as they arrive and decompressed.
  int64_t limit = 0;
  // Ends the sentence "the image is larger than ...".
  std::string limit_name;
};

struct FetchRequest {
  std::string url;
  // A list of checksums in which to look up the URL's file.
  std::string checksum_url;
  Expectation expectation;
  // Keeps the fetch from files, proxies and the addresses that address_guard.h refuses.
  bool guarded = true;
  std::vector<Cidr> allowed_ranges;
  // The pause before the first retry; it doubles.
  Duration retry_pause = 1s;
};

// What the gate found.
struct ImageInfo {
  std::string format;
  // Of the disk inside, in whole sectors.
  int64_t size = 0;
};

struct Space {
  int64_t total = 0;
  int64_t free = 0;
};

// Takes an arriving file piece by piece, in constant memory: checks it, decompresses it, and keeps it sparse.
class ImageSink {
 public:
  virtual ~ImageSink() = default;
  virtual Status Write(std::string_view piece) = 0;
  virtual Status Finish() = 0;
};

// Reads a chain that nothing writes to. It holds the files open, so it outlives their removal. Not
// thread-safe.
class DiskReader {
 public:
  virtual ~DiskReader() = default;
  // Past the end of the files are zeros.
  virtual Status ReadAt(int64_t offset, std::span<char> buffer) = 0;
  // The first offset at or after `offset` that may hold something other than zeros, or `end`.
  virtual StatusOr<int64_t> NextData(int64_t offset, int64_t end) = 0;
};

class Disks {
 public:
  virtual ~Disks() = default;

  // Makes a folder, whose parent must exist, that only we can enter.
  virtual Status MakeFolder(const Path& folder) = 0;
  virtual StatusOr<std::vector<std::string>> List(const Path& folder) = 0;
  virtual StatusOr<Space> Measure(const Path& folder) = 0;
  // Removes a file or an empty folder. One that does not exist is no error.
  virtual Status Remove(const Path& path) = 0;

  // Makes a raw file of zeros.
  virtual Status CreateBlank(const Path& path, int64_t size) = 0;
  // Makes an empty qcow2 file above `parent`, which a guest may be writing to.
  virtual Status CreateOverlay(const Path& path, const DiskFile& parent, int64_t size) = 0;
  // Makes a raw file of `size` with the contents of `source`, which is no larger.
  virtual Status Copy(const Chain& source, const Path& path, int64_t size, const Work& work) = 0;
  // Extends a raw file to `size`.
  virtual Status Grow(const Path& path, int64_t size) = 0;

  // Both replace the contents of a file that exists. They never make one, so they cannot bring back a file
  // that is being removed.
  virtual StatusOr<std::unique_ptr<ImageSink>> Receive(const Path& path, const Expectation& expectation) = 0;
  virtual Status Fetch(const FetchRequest& request, const Path& path, const Work& work) = 0;

  // The gate that every file from outside passes. Refuses what is no disk image or refers to other files.
  virtual StatusOr<ImageInfo> Inspect(const Path& path, const CancelToken& cancel) = 0;

  virtual StatusOr<std::unique_ptr<DiskReader>> Read(const Chain& chain) = 0;
};

// Files on this host, through qemu-img.
std::unique_ptr<Disks> MakeLocalDisks();

// Whether the programs that MakeLocalDisks needs are installed.
Status CheckPrerequisites();

}  // namespace tutti::images
