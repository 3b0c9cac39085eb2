#include "blockd/devices/null_device.h"

#include <cstring>

namespace tutti::blockd {
namespace {

class NullDevice final : public Device {
 public:
  NullDevice(Loop& loop, const Geometry& geometry) : Device(loop, geometry) {}

  bool always_zero() const override { return true; }

 private:
  void Start(IoRequest& request) override {
    const Io& io = request.io;
    if (io.op == Op::kRead && io.data != nullptr) std::memset(io.data, 0, io.length);
    request.Complete(0);
  }
};

}  // namespace

StatusOr<std::shared_ptr<Device>> OpenNullDevice(Loop& loop, const Geometry& geometry) {
  RETURN_IF_ERROR(CheckGeometry(geometry));
  return std::make_shared<NullDevice>(loop, geometry);
}

}  // namespace tutti::blockd
