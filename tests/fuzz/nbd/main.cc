// The input is all that an NBD client sends.
#include "blockd/nbd/session.h"
#include "support/wire.h"

using namespace tutti::blockd;  // NOLINT(google-build-using-namespace)

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Bytes input(data, size);
  const size_t piece = fuzz::TakePieceSize(input);
  fuzz::Wire wire;
  Connection::Open<nbd::Session>(fuzz::TheLoop(), wire.TakeFarEnd(), fuzz::OpenMemoryWindow(),
                                 [](nbd::Session&, const tutti::Status&) {});
  wire.Feed(input, piece);
  wire.Close();
  fuzz::Drain();
  return 0;
}
