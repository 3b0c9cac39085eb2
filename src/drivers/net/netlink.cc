#include "drivers/net/netlink.h"

#include <libmnl/libmnl.h>

#include <algorithm>
#include <cerrno>

namespace tutti::net {
namespace {

// Our requests hold a few names and addresses. The kernel fills at most 32 KiB with one part of a dump.
constexpr size_t kRequestBytes = 1024;
constexpr size_t kReplyBytes = 32768;

int DeliverReply(const nlmsghdr* reply, void* context) {
  const auto& on_reply = *static_cast<Netlink::OnReply*>(context);
  if (on_reply) {
    on_reply({static_cast<const uint8_t*>(mnl_nlmsg_get_payload(reply)), mnl_nlmsg_get_payload_len(reply)});
  }
  return MNL_CB_OK;
}

}  // namespace

Attributes::Attributes(Bytes bytes) {
  const auto collect = [](const nlattr* attribute, void* context) -> int {
    (*static_cast<std::map<int, Bytes>*>(context))[mnl_attr_get_type(attribute)] = {
        static_cast<const uint8_t*>(mnl_attr_get_payload(attribute)), mnl_attr_get_payload_len(attribute)};
    return MNL_CB_OK;
  };
  mnl_attr_parse_payload(bytes.data(), bytes.size(), collect, &by_type_);
}

Bytes Attributes::operator[](int type) const {
  const auto found = by_type_.find(type);
  return found == by_type_.end() ? Bytes() : found->second;
}

std::string Attributes::Text(int type) const {
  const Bytes bytes = (*this)[type];
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

NetlinkRequest::NetlinkRequest(int type, int flags) : buffer_(kRequestBytes) {
  nlmsghdr* header = mnl_nlmsg_put_header(buffer_.data());
  header->nlmsg_type = type;
  header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
}

nlmsghdr* NetlinkRequest::message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

void NetlinkRequest::PutHeader(const void* header, size_t size) {
  std::memcpy(mnl_nlmsg_put_extra_header(message(), size), header, size);
}

void NetlinkRequest::Put(int type, Bytes value) { mnl_attr_put(message(), type, value.size(), value.data()); }
void NetlinkRequest::Put(int type, const std::string& value) {
  mnl_attr_put_strz(message(), type, value.c_str());
}
void NetlinkRequest::PutU32(int type, uint32_t value) { mnl_attr_put_u32(message(), type, value); }

void NetlinkRequest::Nest(int type, const std::function<void()>& fill) {
  nlattr* start = mnl_attr_nest_start(message(), type);
  fill();
  mnl_attr_nest_end(message(), start);
}

Netlink::Netlink(mnl_socket* socket) : socket_(socket, mnl_socket_close) {}

StatusOr<Netlink> Netlink::Open(const Namespace& where, int bus, unsigned groups) {
  mnl_socket* socket = nullptr;
  RETURN_IF_ERROR(where.Enter([&] {
    socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
    return socket != nullptr ? OkStatus() : ErrnoError(errno, "opening a netlink socket");
  }));
  Netlink netlink(socket);
  if (mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID) != 0)
    return ErrnoError(errno, "binding a netlink socket");
  return netlink;
}

StatusOr<bool> Netlink::Call(NetlinkRequest& request, std::string_view doing,
                             std::initializer_list<int> tolerated, OnReply on_reply) {
  nlmsghdr* message = request.message();
  message->nlmsg_seq = ++sequence_;
  if (mnl_socket_sendto(socket_.get(), message, message->nlmsg_len) < 0) return ErrnoError(errno, doing);
  std::vector<char> reply(kReplyBytes);
  for (int state = MNL_CB_OK; state != MNL_CB_STOP;) {
    const ssize_t size = mnl_socket_recvfrom(socket_.get(), reply.data(), reply.size());
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return ErrnoError(errno, doing);
    state = mnl_cb_run(reply.data(), size, sequence_, mnl_socket_get_portid(socket_.get()), DeliverReply,
                       &on_reply);
    if (state != MNL_CB_ERROR) continue;
    if (std::ranges::find(tolerated, errno) != tolerated.end()) return false;
    return ErrnoError(errno, doing);
  }
  return true;
}

int Netlink::fd() const { return mnl_socket_get_fd(socket_.get()); }

void Netlink::DiscardBroadcasts() const {
  char byte = 0;
  while (recv(fd(), &byte, 1, MSG_DONTWAIT) >= 0 || errno == ENOBUFS) {
  }
}

}  // namespace tutti::net
