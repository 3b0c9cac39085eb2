#include "cli/commands/node_inventory.h"

#include "base/units.h"
#include "cli/fixture.h"

namespace tutti::cli {
namespace {

// A line for each machine, or the error.
std::string Machines(const std::string& bytes, const v1::NodeSpec& shared = {}) {
  const StatusOr<Sheet> sheet = ReadSheet(bytes, InventoryColumns());
  const auto rows = sheet.ok() ? ReadInventory(*sheet, shared) : sheet.status();
  if (!rows.ok()) return MessageOf(rows.status());
  std::string text;
  for (const auto& [line, node, problem] : *rows) {
    const v1::NodeSpec& spec = node.spec();
    text += problem.ok() ? fmt::format("{} {} {}:{} {} {} {} {} {}\n", node.metadata().name(), spec.bmc(),
                                       spec.bmc_user(), spec.bmc_password(), spec.pxe_mac(), spec.cores(),
                                       FormatSize(spec.memory_bytes()), spec.nic_mbps(), spec.uefi())
                         : fmt::format("line {}: {}\n", line, MessageOf(problem));
  }
  return text;
}

TEST(InventoryTest, EverySavedFormGivesTheSameMachines) {
  for (const char* bytes :
       {"name,bmc,user,password,mac,cores,memory,nic "
        "speed,uefi\nn-1,ipmi://192.0.2.1,root,p;w,3c:ec:ef:10:20:30,32,1536,2500,yes\n",
        "\xEF\xBB\xBFRack 7;;\r\n\r\nHost name;Protocol;BMC IP;Login;Password;PXE MAC;CPUs;RAM (TB);Speed "
        "(Gbit/s);Boot mode\r\n"
        "n-1.lab.example.org;IPMI;192.0.2.1/"
        "24;root;\"p;w\";3C-EC-EF-10-20-30;32,0;1,5;2,5;UEFI\r\n;;;;;;;;;\r\n",
        "uefi\tnic_speed_mbps\tmemory_mb\tcores\tmac\tipmi_password\tipmi_user\tipmi\tnode\tserial\n"
        "TRUE\t2,500\t1,572,864\t32 cores\t3cec.ef10.2030\tp;w\troot\tipmi://192.0.2.1:623\tn 1\t007\n",
        "name,bmc,user,password,mac,cores,ram,speed,uefi\n n_1 , ipmi://192.0.2.1 , root , p;w "
        ",3CECEF102030,32.0,1 536 GB,2.5GbE,x"}) {
    EXPECT_EQ(Machines(bytes), "n-1 ipmi://192.0.2.1 root:p;w 3c:ec:ef:10:20:30 32 1.5 TiB 2500 true\n")
        << bytes;
  }
}

TEST(InventoryTest, FlagsStandInForBlankCells) {
  v1::NodeSpec shared;
  shared.set_bmc_user("admin");
  shared.set_bmc_password("common");
  shared.set_memory_bytes(8 * kGiB);
  EXPECT_EQ(Machines("name,bmc,password,memory,cores\na,bmc-a,,n/a,-\nb,bmc-b,own,4,2\n", shared),
            "a bmc-a admin:common  0 8 GiB 0 false\nb bmc-b admin:own  2 4 GiB 0 false\n");
}

TEST(InventoryTest, WhatIsWrongOrAmbiguousIsNamedWithItsLine) {
  for (const auto& [row, words] : std::vector<std::pair<std::string, std::string>>{
           {"b,bmc-b,u,p,,,65536,", "the memory \"65536\" needs a unit"},
           {"b,bmc-b,u,p,,,,10", "the nic speed \"10\" needs a unit"},
           {"b,bmc-b,u,p,,2.5,,", "\"2.5\" is no amount of cores"},
           {"b,bmc-b,u,p,,2x16,,", "\"2x16\" is no amount of cores"},
           {"b,bmc-b,u,p,5.254E+11,,,", "5.254E+11"},
           {"b,bmc-b,u,,,,,", "password is missing"},
           {"A,bmc-b,u,p,,,,", "\"A\" is on line 2 too"},
           {"b,ipmi://bmc-a,u,p,,,,", "\"bmc-a\" is on line 2 too"}}) {
    const std::string result =
        Machines("name,bmc,user,password,mac,cores,memory,speed\na,bmc-a,u,p,,,,\n" + row);
    EXPECT_THAT(result, ::testing::AllOf(::testing::HasSubstr("line 3: "), ::testing::HasSubstr(words)));
  }
  EXPECT_EQ(Machines("name,user\na,u\n"), "there is no \"bmc\" column");
}

}  // namespace
}  // namespace tutti::cli
