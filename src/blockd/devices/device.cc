#include "blockd/devices/device.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <limits>

namespace tutti::blockd {

Status CheckGeometry(const Geometry& geometry) {
  if (!std::has_single_bit(geometry.block_size) || geometry.block_size < 512 || geometry.block_size > 65536) {
    return InvalidArgument("the block size {} is not a power of two from 512 to 65536", geometry.block_size);
  }
  if (geometry.size_bytes == 0) {
    return InvalidArgument("there is not even one block of {} bytes", geometry.block_size);
  }
  if (geometry.size_bytes % geometry.block_size != 0) {
    return InvalidArgument("the size {} is not a multiple of the block size {}", geometry.size_bytes,
                           geometry.block_size);
  }
  if (geometry.size_bytes > uint64_t{std::numeric_limits<int64_t>::max()}) {
    return InvalidArgument("the size {} is 8 EiB or more", geometry.size_bytes);
  }
  return OkStatus();
}

StatusOr<Geometry> FitGeometry(Geometry wanted, const Geometry& whole) {
  if (wanted.block_size == 0) wanted.block_size = whole.block_size;
  if (wanted.size_bytes == 0) wanted.size_bytes = whole.size_bytes - whole.size_bytes % wanted.block_size;
  RETURN_IF_ERROR(CheckGeometry(wanted));
  if (wanted.block_size < whole.block_size) {
    return InvalidArgument("the block size {} is smaller than the device's, {}", wanted.block_size,
                           whole.block_size);
  }
  if (wanted.size_bytes > whole.size_bytes) {
    return InvalidArgument("{} bytes are wanted, but there are only {}", wanted.size_bytes, whole.size_bytes);
  }
  return wanted;
}

// Writes one piece a turn, so that a long range takes little memory and does not hold up the loop.
class Device::ZeroWriter final : public IoRequest {
 public:
  explicit ZeroWriter(Device& device) : device_(device), step_(device.loop_, [this] { WriteNext(); }) {}

  void Begin(IoRequest& whole) {
    whole_ = &whole;
    written_ = 0;
    zeros_ = device_.loop_.buffers().Take(static_cast<uint32_t>(std::min(whole.io.length, kPieceBytes)));
    WriteNext();
  }

 private:
  static constexpr uint64_t kPieceBytes = 1U << 20U;

  void WriteNext() {
    io = {.op = Op::kWrite,
          .offset = whole_->io.offset + written_,
          .length = std::min(whole_->io.length - written_, kPieceBytes),
          .data = zeros_.get(),
          .fua = whole_->io.fua};
    std::memset(io.data, 0, io.length);
    device_.Start(*this);
  }

  void OnDone(int error) override {
    written_ += io.length;
    if (error == 0 && written_ < whole_->io.length) return step_.Schedule();
    zeros_.reset();
    device_.zero_writers_.Give(*this);
    whole_->Complete(error);
  }

  Device& device_;
  Task step_;
  IoRequest* whole_ = nullptr;
  uint64_t written_ = 0;
  Buffer zeros_;
};

Device::Device(Loop& loop, const Geometry& geometry) : loop_(loop), geometry_(geometry) {}

Device::~Device() = default;

void Device::WriteZerosAsData(IoRequest& request) { zero_writers_.Take(*this).Begin(request); }

StatusOr<std::shared_ptr<Window>> Window::Open(std::shared_ptr<Device> device, const Geometry& wanted,
                                               bool read_only) {
  ASSIGN_OR_RETURN(const Geometry geometry, FitGeometry(wanted, device->geometry()));
  return std::make_shared<Window>(std::move(device), geometry, read_only);
}

int Window::Refusal(const Io& io) const {
  if (io.op == Op::kFlush) return 0;
  if (read_only_ && io.op != Op::kRead) return EROFS;
  if (io.length == 0 || ((io.offset | io.length) & (geometry_.block_size - 1)) != 0) return EINVAL;
  if (io.offset > geometry_.size_bytes || io.length > geometry_.size_bytes - io.offset) return ERANGE;
  return 0;
}

void Window::Submit(IoRequest& request) {
  request.CountIn(meter_);
  if (const int error = Refusal(request.io)) return request.Complete(error);
  device_->Submit(request);
}

}  // namespace tutti::blockd
