// `tutti backup` for guests, and `tutti admin backup` and `restore` for the control plane.
#pragma once

#include <google/protobuf/map.h>

#include "cli/frame/command.h"

namespace tutti::cli {

Command BackupCreateCommand();
Command BackupVerifyCommand();
Command BackupRestoreCommand();

Command AdminBackupCommand();
Command AdminRestoreCommand();

// Adds each OLD=NEW that was given for `flag`.
Status ReadSubstitutes(const Arguments& arguments, const std::string& flag,
                       google::protobuf::Map<std::string, std::string>& substitutes);

}  // namespace tutti::cli
