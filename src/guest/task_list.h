// Tasks as the JSON document of Tuba's GetTaskList.
#pragma once

#include "base/status.h"
#include "guest/tasks.h"

namespace tutti::guest {

struct TaskListOptions {
  // A key of the document, which gives a flat list. Blank gives the tree.
  std::string sort_by;
  bool reverse = false;
  bool hide_threads = false;
};

StatusOr<std::string> FormatTaskList(std::vector<Task> tasks, const TaskListOptions& options);

}  // namespace tutti::guest
