#include "api/native/socket_bridge.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace tutti::api {

void SocketBridge::Start() {
  // This wakes whatever waits for the socket, and so lets go of the bridge.
  call_->OnEnd([connection = connection_](const Status& /*status*/) {
    shutdown(connection->socket.get(), SHUT_RDWR);
  });
  SendToClient("");
  SendToGuest(input_.first_data);
}

void SocketBridge::SendToClient(std::string data) {
  v1::VmData message;
  message.set_data(std::move(data));
  call_->Write(message, [self = shared_from_this()](bool goes_on) {
    if (goes_on) self->loop_.Post([self] { self->ReadGuest(); });
  });
}

void SocketBridge::ReadGuest() {
  const int socket = connection_->socket.get();
  std::array<char, 65536> buffer;
  const ssize_t count = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  const int error = count < 0 ? errno : 0;
  if (count > 0) {
    SendToClient(std::string(buffer.data(), count));
  } else if (error == EAGAIN) {
    loop_.WhenReadable(socket, [self = shared_from_this()] { self->ReadGuest(); }).Detach();
  } else if (connection_->replaced) {
    call_->Finish(Aborted("another console has taken this one's place"));
  } else {
    call_->Finish(error == 0 ? OkStatus()
                             : Aborted("{}", MessageOf(ErrnoError(error, "the connection to the guest"))));
  }
}

void SocketBridge::SendToGuest(std::string data) {
  const int socket = connection_->socket.get();
  while (!data.empty()) {
    const ssize_t count = send(socket, data.data(), data.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      data.erase(0, count);
      continue;
    }
    // After any other error ReadGuest ends the call, once it has passed on what the guest said last.
    if (errno != EAGAIN) return;
    loop_
        .WhenWritable(socket,
                      [self = shared_from_this(), data = std::move(data)] { self->SendToGuest(data); })
        .Detach();
    return;
  }
  // Through the loop, as a read may complete at once and the stack must not grow with the stream.
  loop_.Post([self = shared_from_this()] { self->ReadClient(); });
}

void SocketBridge::ReadClient() {
  input_.read(*call_, [self = shared_from_this()](std::optional<std::string> data) {
    if (data) return self->SendToGuest(*std::move(data));
    if (self->input_.passes_end) shutdown(self->connection_->socket.get(), SHUT_WR);
  });
}

}  // namespace tutti::api
