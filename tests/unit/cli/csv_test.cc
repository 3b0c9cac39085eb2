#include "cli/text/csv.h"

#include <gtest/gtest.h>

namespace tutti::cli {
namespace {

TEST(Csv, NoCellRunsAsAFormulaOrSpillsIntoAnother) {
  EXPECT_EQ(FormatCsv({{"=1+1", "+1", "-1", "@SUM(A1)", " =1"}}), "'=1+1,'+1,'-1,'@SUM(A1),' =1\r\n");
  EXPECT_EQ(FormatCsv({{"a,=b", "a;=b", "say \"x\""}, {"", "web-1", "12"}}),
            "\"a,=b\",\"a;=b\",\"say \"\"x\"\"\"\r\n,web-1,12\r\n");
  const std::string escaped = FormatCsv({{"\t=1", "a\r\n=1"}});
  EXPECT_EQ(escaped.find_first_of("\t\r\n"), escaped.size() - 2);
}

}  // namespace
}  // namespace tutti::cli
