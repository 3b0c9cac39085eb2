// What the daemon and tutti-guest agree on. Images outlast releases, so none of it may change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti::agent {

inline constexpr uint16_t kPort = 8000;
// The gRPC metadata key that carries the token.
inline constexpr char kTokenKey[] = "tutti-agent-token";
// Of the names of targets and initiators. The domain .internal is reserved for private use.
inline constexpr std::string_view kIqnPrefix = "iqn.2024-08.internal.tutti";

inline constexpr char kConfigure[] = "/tutti.guest.Agent/Configure";
inline constexpr char kGetState[] = "/tutti.guest.Agent/GetState";
inline constexpr char kGetCounters[] = "/tutti.guest.Agent/GetCounters";
inline constexpr char kGetHardware[] = "/tutti.guest.Agent/GetHardware";
inline constexpr char kGetTaskList[] = "/RpcTuba.Tuba/GetTaskList";
inline constexpr char kRegCmdHandler[] = "/RpcCello.Viola/RegCmdHandler";

// The last part of a node's initiator name, by which its agent recognises the token.
inline std::string DigestOf(std::string_view token) { return HexEncode(Sha256(token)).substr(0, 32); }

}  // namespace tutti::agent
