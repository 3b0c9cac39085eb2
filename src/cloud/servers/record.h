// A server's status together with its private part.
#pragma once

#include <functional>

#include "cloud/core/transaction.h"
#include "tutti/records/server.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

using Record = records::ServerRecord;

inline StatusOr<Record> RecordOf(core::Reader& reader, const v1::Server& server) {
  return reader.GetPrivate<Record>(core::KeyOf(server));
}

// Amends the two as they are stored now.
inline StatusOr<v1::Server> EditServer(core::Transaction& txn, const v1::Server& server,
                                       const std::function<void(v1::ServerStatus&, Record&)>& edit) {
  return txn.Amend<v1::Server>(core::KeyOf(server), [&](v1::Server& stored, core::PrivatePart& part) {
    auto record = part.As<Record>();
    edit(*stored.mutable_status(), record);
    part.Set(record);
    return OkStatus();
  });
}

// Whether the work on its present spec has been given up.
inline bool IsAbandoned(const v1::Server& server, const Record& record) {
  return record.abandoned_generation() == server.metadata().generation();
}

}  // namespace tutti::servers
