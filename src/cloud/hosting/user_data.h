// What turns a plain guest into a game server.
#pragma once

#include <string>

#include "tutti/v1/hosting.pb.h"

namespace tutti::hosting {

// A shell script for the guest's first boot. It installs a supervisor that, at that boot and each later one,
// mounts the data volume and keeps the template's start script running, with its output on the console.
std::string UserDataFor(const v1::ServerTemplateSpec& recipe);

}  // namespace tutti::hosting
