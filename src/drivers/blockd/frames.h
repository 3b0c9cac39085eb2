// The framing of tutti-blockd's control socket, for both of its ends.
#pragma once

#include <google/protobuf/message_lite.h>

#include "base/clock.h"
#include "base/status.h"

namespace tutti::blockd {

// Makes each read and write of a blocking socket give up after `timeout`.
Status SetSocketTimeout(int socket, Duration timeout);

// UNAVAILABLE if the other end is gone, DEADLINE_EXCEEDED if it is silent.
Status WriteFrame(int socket, const google::protobuf::MessageLite& message);
Status ReadFrame(int socket, google::protobuf::MessageLite& message);

}  // namespace tutti::blockd
