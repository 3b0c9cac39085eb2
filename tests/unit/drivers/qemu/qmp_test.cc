#include "drivers/qemu/qmp.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <thread>

#include "base/socket_pair.h"
#include "base/strings.h"
#include "drivers/qemu/departure.h"

namespace tutti::qemu {
namespace {

// Answers each command with the next script, in which ID stands for the command's id, and then hangs up.
std::jthread PlayQemu(Fd socket, std::vector<std::string> scripts) {
  return std::jthread([socket = std::move(socket), scripts = std::move(scripts)]() mutable {
    for (const std::string& script : scripts) {
      std::string request;
      for (char byte = 0; byte != '\n' && read(socket.get(), &byte, 1) == 1;) request += byte;
      const std::string id = Json::parse(request)["id"].dump();
      EXPECT_TRUE(WriteAll(socket.get(), ReplaceAll(script, "ID", id)).ok());
    }
    socket.Close();
  });
}

TEST(Qmp, SkipsWhatIsNotItsReplyAndMapsFailures) {
  SocketPair ends = MakeSocketPair().value();
  const std::jthread qemu =
      PlayQemu(std::move(ends.theirs),
               {"{\"QMP\": {}}\r\n{\"return\": {}, \"id\": ID}\r\n",
                "{\"event\": \"STOP\"}\r\nnoise\r\n{\"return\": 1, \"id\": \"old\"}\r\n{\"return\": 2, "
                "\"id\": ID}\r\n",
                "{\"error\": {\"class\": \"DeviceNotFound\", \"desc\": \"no disk\"}, \"id\": ID}\r\n", ""});
  Qmp qmp = Qmp::Negotiate(std::move(ends.ours)).value();
  EXPECT_EQ(qmp.Execute("first").value(), 2);
  EXPECT_EQ(qmp.Execute("second").status(), NotFound("QEMU refused second: no disk"));
  EXPECT_TRUE(absl::IsUnavailable(qmp.Execute("third").status()));
}

TEST(Qmp, AMigrationsProgressStaysWithinBounds) {
  const auto result = [](const std::string& json) { return R"({"id": ID, "return": )" + json + "}\n"; };
  const std::string job =
      R"({"id": "mirror1", "current-progress": 9223372036854775807, "total-progress": 9223372036854775807})";
  const std::string running = result(R"({"status": "running"})");
  SocketPair ends = MakeSocketPair().value();
  const std::jthread qemu =
      PlayQemu(std::move(ends.theirs),
               {result("{}"), running, result("[" + job + "," + job + "]"), running, result("[]"),
                result(R"({"ram": {"total": 8, "remaining": -9223372036854775807}})")});
  const std::unique_ptr<Departure> departure = MakeDeparture(Qmp::Negotiate(std::move(ends.ours)).value());
  const CopyProgress disks = departure->DiskProgress().value();
  EXPECT_EQ(disks.done_bytes, kLargestAmount);
  EXPECT_EQ(disks.total_bytes, kLargestAmount);
  EXPECT_EQ(departure->StateProgress().value().done_bytes, 8);
}

TEST(Qmp, GivesUpOnASilentQemu) {
  SocketPair ends = MakeSocketPair().value();
  EXPECT_TRUE(absl::IsDeadlineExceeded(Qmp::Negotiate(std::move(ends.ours), 10ms).status()));
}

}  // namespace
}  // namespace tutti::qemu
