#include "blockd/devices/crypto_device.h"

#include <cerrno>

namespace tutti::blockd {
namespace {

class CryptoDevice final : public Device {
 public:
  CryptoDevice(Loop& loop, std::shared_ptr<Device> base, std::unique_ptr<BlockCipher> cipher)
      : Device(loop, base->geometry()), base_(std::move(base)), cipher_(std::move(cipher)) {}

  Status Health() const override { return base_->Health(); }

 private:
  // The same request, as the base sees it.
  struct Lower final : IoRequest {
    explicit Lower(CryptoDevice& owner) : device(owner) {}

    void OnDone(int error) override {
      if (error == 0 && io.op == Op::kRead && !device.Apply(BlockCipher::Direction::kDecrypt, io))
        error = EIO;
      device.lowers_.Give(*this);
      upper->Complete(error);
    }

    CryptoDevice& device;
    IoRequest* upper = nullptr;
  };

  void Start(IoRequest& request) override {
    // Zeros in the base would not decrypt to zeros.
    if (request.io.op == Op::kWriteZeroes) return WriteZerosAsData(request);
    if (request.io.op == Op::kWrite && !Apply(BlockCipher::Direction::kEncrypt, request.io)) {
      return request.Complete(EIO);
    }
    Lower& lower = lowers_.Take(*this);
    lower.upper = &request;
    lower.io = request.io;
    base_->Submit(lower);
  }

  bool Apply(BlockCipher::Direction direction, const Io& io) {
    return cipher_->Apply(direction, io.offset / geometry_.block_size, {io.data, io.length});
  }

  std::shared_ptr<Device> base_;
  std::unique_ptr<BlockCipher> cipher_;
  Pool<Lower> lowers_;
};

}  // namespace

std::shared_ptr<Device> OpenCryptoDevice(Loop& loop, std::shared_ptr<Device> base,
                                         std::unique_ptr<BlockCipher> cipher) {
  return std::make_shared<CryptoDevice>(loop, std::move(base), std::move(cipher));
}

}  // namespace tutti::blockd
