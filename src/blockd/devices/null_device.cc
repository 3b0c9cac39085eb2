#include "blockd/devices/null_device.h"

#include <cstring>

namespace tutti::blockd {
namespace {

class NullDevice final : public Device {
 public:
  NullDevice(Loop& loop, const Geometry& geometry) : Device(loop, geometry) {}

 private:
  void Start(IoRequest& request) override {
    if (request.io.op == Op::kRead) std::memset(request.io.data, 0, request.io.length);
    request.Complete(0);
  }
};

}  // namespace

StatusOr<std::shared_ptr<Device>> OpenNullDevice(Loop& loop, const Geometry& geometry) {
  RETURN_IF_ERROR(CheckGeometry(geometry));
  return std::make_shared<NullDevice>(loop, geometry);
}

}  // namespace tutti::blockd
