// The asynchronous interface of every block device. Devices stack through it, and front ends serve it.
#pragma once

#include <memory>

#include "base/status.h"
#include "blockd/devices/request.h"

namespace tutti::blockd {

struct Geometry {
  bool operator==(const Geometry&) const = default;

  uint32_t block_size = 0;
  uint64_t size_bytes = 0;
};

// Refuses a block size that is no power of two from 512 to 65536, and a size that is not whole blocks.
Status CheckGeometry(const Geometry& geometry);

// `wanted` as a way to see the start of `whole`, with each 0 in it replaced by what `whole` has.
StatusOr<Geometry> FitGeometry(Geometry wanted, const Geometry& whole);

// Whoever submits a request keeps the device alive until the turn of the loop in which the request ends is
// over.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  // The request must lie within the device, as a Window makes sure. It may end before this returns. Requests
  // run in any order; a flush covers the writes that ended before it was submitted.
  void Submit(IoRequest& request) {
    request.CountIn(meter_);
    Start(request);
  }

  // Why requests fail at present, if the device knows that they will.
  virtual Status Health() const { return OkStatus(); }

  // Whether every read gives zeros. Such a device also takes a read with no buffer.
  virtual bool always_zero() const { return false; }

  const Geometry& geometry() const { return geometry_; }
  const Meter& meter() const { return meter_; }

 protected:
  Device(Loop& loop, const Geometry& geometry);

  virtual void Start(IoRequest& request) = 0;

  // Serves a request to write zeros with ordinary writes, for a device that has no better way.
  void WriteZerosAsData(IoRequest& request);

  Loop& loop_;
  Geometry geometry_;

 private:
  class ZeroWriter;

  Meter meter_;
  Pool<ZeroWriter> zero_writers_;
};

// A device as one front end shows it: perhaps shorter, with larger blocks or read-only, and with counters of
// its own. Requests from outside enter here.
class Window {
 public:
  static StatusOr<std::shared_ptr<Window>> Open(std::shared_ptr<Device> device, const Geometry& wanted,
                                                bool read_only = false);
  Window(std::shared_ptr<Device> device, const Geometry& geometry, bool read_only)
      : device_(std::move(device)), geometry_(geometry), read_only_(read_only) {}

  // Ends a request that is empty or not whole blocks with EINVAL, one beyond the end with ERANGE, and a
  // change to what is read-only with EROFS.
  void Submit(IoRequest& request);

  const Geometry& geometry() const { return geometry_; }
  bool read_only() const { return read_only_; }
  const Meter& meter() const { return meter_; }
  const std::shared_ptr<Device>& device() const { return device_; }

 private:
  int Refusal(const Io& io) const;

  std::shared_ptr<Device> device_;
  Geometry geometry_;
  bool read_only_;
  Meter meter_;
};

}  // namespace tutti::blockd
