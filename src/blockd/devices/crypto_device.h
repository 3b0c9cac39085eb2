#pragma once

#include "blockd/devices/cipher.h"
#include "blockd/devices/device.h"

namespace tutti::blockd {

// A device whose blocks are stored encrypted in the same places of `base`. The cipher must be made for the
// block size of `base`. A block that was never written, or was trimmed, reads as noise.
std::shared_ptr<Device> OpenCryptoDevice(Loop& loop, std::shared_ptr<Device> base,
                                         std::unique_ptr<BlockCipher> cipher);

}  // namespace tutti::blockd
