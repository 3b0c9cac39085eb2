// Reading and writing the fixed layouts of wire formats, at any alignment.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace tutti::blockd {

static_assert(std::endian::native == std::endian::little,
              "NVMe's structures and the IVs are used as they lie");

using Bytes = std::span<const uint8_t>;

template <class T>
T Load(const uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void Store(uint8_t* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
Bytes BytesOf(const T& value) {
  return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

}  // namespace tutti::blockd
