// Requests to the kernel over netlink, as a thin layer on libmnl.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "drivers/net/netns.h"

struct mnl_socket;
struct nlmsghdr;

namespace tutti::net {

using Bytes = std::span<const uint8_t>;

// The value at the start of `bytes`, or zero if they are too few.
template <class T>
T ReadAs(Bytes bytes) {
  T value{};
  if (bytes.size() >= sizeof(T)) std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

// The attributes in a reply, or nested in another. One that is absent has no bytes.
class Attributes {
 public:
  explicit Attributes(Bytes bytes);

  Bytes operator[](int type) const;
  Attributes Nested(int type) const { return Attributes((*this)[type]); }
  std::string Text(int type) const;

 private:
  std::map<int, Bytes> by_type_;
};

// Those that follow the fixed part of a reply. One that is too short has none.
template <class Header>
Attributes AttributesAfter(Bytes reply) {
  return Attributes(reply.subspan(std::min(reply.size(), sizeof(Header))));
}

class NetlinkRequest {
 public:
  // `header` is the fixed part that the family puts before the attributes.
  template <class Header>
  NetlinkRequest(int type, int flags, const Header& header) : NetlinkRequest(type, flags) {
    PutHeader(&header, sizeof(header));
  }

  void PutHeader(const void* header, size_t size);
  void Put(int type, Bytes value);
  void Put(int type, const std::string& value);
  void PutU32(int type, uint32_t value);
  // Nests what `fill` puts.
  void Nest(int type, const std::function<void()>& fill);

  nlmsghdr* message();

 private:
  NetlinkRequest(int type, int flags);

  std::vector<char> buffer_;
};

// A socket in one namespace. Not thread-safe, and not to be used again after an error.
class Netlink {
 public:
  using OnReply = std::function<void(Bytes payload)>;

  // `groups` are the broadcasts to receive, as a mask.
  static StatusOr<Netlink> Open(const Namespace& where, int bus, unsigned groups = 0);

  // False if the kernel answered with one of the `tolerated` error numbers.
  StatusOr<bool> Call(NetlinkRequest& request, std::string_view doing,
                      std::initializer_list<int> tolerated = {}, OnReply on_reply = nullptr);

  int fd() const;
  void DiscardBroadcasts() const;

 private:
  explicit Netlink(mnl_socket* socket);

  std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
  unsigned sequence_ = 0;
};

}  // namespace tutti::net
