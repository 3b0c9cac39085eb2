#pragma once

#include "api/transport/method_table.h"

namespace tutti::api {

// Registers, with their routes, those of CreateX, GetX, ListXs, WatchXs, UpdateX, DeleteX and CancelX
// (or CancelXOperation) that the service XService declares in the standard shape. Register the kind first.
void AddStandardMethods(MethodTable& table, const google::protobuf::Descriptor* kind);

template <class R>
void AddStandardMethods(MethodTable& table) {
  AddStandardMethods(table, R::descriptor());
}

}  // namespace tutti::api
