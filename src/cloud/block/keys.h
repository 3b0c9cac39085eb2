// Encryption keys as people and clients give them. No error repeats a key.
#pragma once

#include "base/status.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

bool IsXts(v1::BlockDeviceSpec::Cipher cipher);

// Leaves the spec with a cipher and a raw key of that cipher's length. A key of exactly that length is raw;
// any other is read as hexadecimal text, however an editor saved it.
Status NormaliseKey(v1::BlockDeviceSpec& spec);

}  // namespace tutti::block
