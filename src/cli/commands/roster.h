// Turns a class list into requests to enrol its people.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "cli/text/spreadsheet.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::cli {

const std::vector<SheetColumn>& RosterColumns();

struct Enrolment {
  int line = 0;
  v1::EnrolAccountRequest request;
  // What is wrong with the row as far as the file alone shows.
  Status problem;
};

// One for each row. The account's name comes from the "account" column, else from "name"; or, with
// `names_from_email`, from the address. Where "name" is not the account's, it is the person's.
StatusOr<std::vector<Enrolment>> ReadRoster(const Sheet& sheet, bool names_from_email);

}  // namespace tutti::cli
