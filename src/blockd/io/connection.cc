#include "blockd/io/connection.h"

#include <algorithm>
#include <cerrno>

namespace tutti::blockd {
namespace {

// A smaller rest of a payload goes through the input buffer: copying it costs less than a receive of its own.
constexpr size_t kDirectReceiveBytes = size_t{16} << 10U;
constexpr size_t kBurstMessages = 3;
constexpr size_t kMaxSendVectors = 512;
// How long a peer that is being dismissed may take to read its last messages.
constexpr Duration kFarewellTimeout = 30s;

size_t SizeOf(const Outgoing& message) {
  return message.parts[0].size() + message.parts[1].size() + message.parts[2].size();
}

Status ConnectionError(int error_number) {
  return Unavailable("{}", std::generic_category().message(error_number));
}

}  // namespace

Connection::Connection(Loop& loop, Fd socket)
    : loop_(loop),
      socket_(std::move(socket)),
      attend_(loop, [this] { Attend(); }),
      deadline_(loop, [this] { Close(farewell_); }),
      input_(loop.buffers().Take(kInputBytes)),
      on_received_([this](int result) { OnReceived(result); }),
      on_flushed_([this](int result) { OnFlushed(result); }) {}

void Connection::Close(const Status& why) {
  if (std::exchange(closed_, true)) return;
  deadline_.Stop();
  if (receiving_ != Receiving::kNothing) loop_.Cancel(on_received_);
  if (flushing_) loop_.Cancel(on_flushed_);
  shutdown(socket_.get(), SHUT_RDWR);
  attend_.Schedule();
  OnClosed(why);
}

void Connection::Finish(const Status& why) {
  finishing_ = true;
  SetDeadline(kFarewellTimeout, why);
  attend_.Schedule();
}

void Connection::SetDeadline(Duration delay, const Status& why) {
  farewell_ = why;
  deadline_.Start(delay);
}

void Connection::Hold() {
  ++holds_;
  loop_.BeginRequest();
}

void Connection::Release() {
  loop_.EndRequest();
  if (--holds_ == 0 && (closed_ || finishing_)) attend_.Schedule();
}

void Connection::Attend() {
  if (std::exchange(input_resumed_, false)) DeliverInput();
  if (finishing_ && holds_ == 0 && output_.empty()) Close(farewell_);
  if (!closed_) {
    Flush();
  } else if (self_ && holds_ == 0 && !flushing_ && receiving_ == Receiving::kNothing) {
    socket_.Close();
    OnDrained();
    loop_.Dispose(std::move(self_));
  }
}

void Connection::ReceivePayload(uint8_t* into, size_t size) { payload_.emplace(into, size); }

void Connection::ResumeInput() {
  input_resumed_ = true;
  attend_.Schedule();
}

void Connection::Receive() {
  if (closed_ || finishing_ || receiving_ != Receiving::kNothing) return;
  std::span<uint8_t> into;
  if (payload_ && payload_->size() >= kDirectReceiveBytes) {
    into = *payload_;
    receiving_ = Receiving::kPayload;
  } else {
    std::memmove(input_.get(), input_.get() + input_begin_, input_end_ - input_begin_);
    input_end_ -= std::exchange(input_begin_, 0);
    if (input_end_ == kInputBytes) return;  // The session is busy, and will resume.
    into = {input_.get() + input_end_, kInputBytes - input_end_};
    receiving_ = Receiving::kInput;
  }
  loop_.Submit(on_received_, [&](io_uring_sqe* entry) {
    io_uring_prep_recv(entry, socket_.get(), into.data(), into.size(), 0);
  });
}

void Connection::OnReceived(int result) {
  const Receiving received = std::exchange(receiving_, Receiving::kNothing);
  if (closed_) return attend_.Schedule();
  if (result == -EINTR) return Receive();
  if (result < 0) return Close(ConnectionError(-result));
  if (result == 0) return finishing_ ? void() : Close(Unavailable("the other end closed the connection"));
  if (received == Receiving::kPayload) {
    payload_ = payload_->subspan(result);
  } else {
    input_end_ += result;
  }
  DeliverInput();
}

void Connection::DeliverInput() {
  size_t messages = 0;
  while (!closed_ && !finishing_) {
    const Bytes input(input_.get() + input_begin_, input_end_ - input_begin_);
    if (payload_) {
      const size_t size = std::min(input.size(), payload_->size());
      std::copy_n(input.data(), size, payload_->data());
      input_begin_ += size;
      payload_ = payload_->subspan(size);
      if (!payload_->empty()) break;
      payload_.reset();
      OnPayload();
    } else {
      const size_t used = input.empty() ? 0 : OnInput(input);
      if (used == 0) break;
      input_begin_ += used;
      if (++messages == kBurstMessages) OnBurst();
    }
  }
  Receive();
}

void Connection::Send(Outgoing& message) {
  if (closed_) return;
  output_.Push(message);
  attend_.Schedule();
}

void Connection::SendCopy(Bytes bytes) {
  Copy& copy = copies_.Take(copies_);
  copy.bytes.assign(bytes.begin(), bytes.end());
  copy.parts = {copy.bytes};
  Send(copy);
}

void Connection::Flush() {
  if (flushing_ || output_.empty()) return;
  vectors_.clear();
  size_t skip = sent_of_first_;
  for (const Outgoing* next = output_.first(); next != nullptr && vectors_.size() < kMaxSendVectors;
       next = next->next) {
    for (const Bytes part : next->parts) {
      if (part.size() > skip)
        vectors_.push_back({const_cast<uint8_t*>(part.data()) + skip, part.size() - skip});
      skip -= std::min(skip, part.size());
    }
  }
  message_ = {.msg_iov = vectors_.data(), .msg_iovlen = vectors_.size()};
  flushing_ = true;
  loop_.Submit(on_flushed_, [&](io_uring_sqe* entry) {
    io_uring_prep_sendmsg(entry, socket_.get(), &message_, MSG_NOSIGNAL);
  });
}

void Connection::OnFlushed(int result) {
  flushing_ = false;
  attend_.Schedule();
  if (result == -EINTR) return;
  if (result < 0) return Close(ConnectionError(-result));
  sent_of_first_ += result;
  while (!closed_ && !output_.empty() && sent_of_first_ >= SizeOf(*output_.first())) {
    Outgoing& sent = output_.Pop();
    sent_of_first_ -= SizeOf(sent);
    sent.OnSent();
  }
}

}  // namespace tutti::blockd
