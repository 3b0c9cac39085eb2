// AIO, Null and Crypto volumes are block devices.
#include "api/opi/fields.h"
#include "opi_api/storage/v1/backend.pb.h"
#include "opi_api/storage/v1/middleend.pb.h"

namespace tutti::api::opi {
namespace {

template <class Shown>
Status FillBackEnd(const Shown& object, v1::BlockDeviceSpec& spec) {
  if (!object.uuid().value().empty()) spec.set_uuid(object.uuid().value());
  if (object.block_size() != 0) spec.set_block_size(object.block_size());
  if (object.blocks_count() == 0) return OkStatus();
  if (spec.block_size() == 0) spec.set_block_size(512);  // A count means nothing without it.
  ASSIGN_OR_RETURN(const int64_t size, BytesOfBlocks(object.blocks_count(), spec.block_size()));
  spec.set_size_bytes(size);
  return OkStatus();
}

template <class Shown>
Status ShowBackEnd(const v1::BlockDevice& device, Shown& object) {
  const v1::BlockDeviceStatus& status = device.status();
  object.mutable_handle()->set_value(device.spec().alias());
  object.mutable_uuid()->set_value(device.spec().uuid());
  object.set_block_size(status.block_size());
  object.set_blocks_count(status.block_size() == 0 ? 0 : status.size_bytes() / status.block_size());
  return OkStatus();
}

class AioTranslator final : public TypedTranslator<wire::AioController, v1::BlockDevice> {
 public:
  AioTranslator()
      : TypedTranslator({.service = "AioControllerService",
                         .noun = "AIO volume",
                         .type = v1::BlockDeviceSpec::FILE,
                         .field_names = {{"path", "filename"}}}) {}

 private:
  Status FillSpec(core::Transaction& /*txn*/, const wire::AioController& object, Spec& spec) const override {
    if (!object.filename().empty()) spec.set_path(object.filename());
    return FillBackEnd(object, spec);
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::BlockDevice& native,
                wire::AioController& object) const override {
    object.set_filename(native.spec().path());
    return ShowBackEnd(native, object);
  }
};

class NullTranslator final : public TypedTranslator<wire::NullDebug, v1::BlockDevice> {
 public:
  NullTranslator()
      : TypedTranslator({.service = "NullDebugService",
                         .noun = "null volume",
                         .type = v1::BlockDeviceSpec::NULL_DEVICE}) {}

 private:
  Status FillSpec(core::Transaction& /*txn*/, const wire::NullDebug& object, Spec& spec) const override {
    return FillBackEnd(object, spec);
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::BlockDevice& native,
                wire::NullDebug& object) const override {
    return ShowBackEnd(native, object);
  }

  // Remote namespaces have no service of their own, and godpu looks for them here.
  bool Covers(const core::Resource& resource) const override {
    return Translator::Covers(resource) ||
           resource.as<v1::BlockDevice>().spec().type() == v1::BlockDeviceSpec::REMOTE;
  }
};

// The two enums of ciphers have the same numbers.
class CryptoTranslator final : public TypedTranslator<wire::Crypto, v1::BlockDevice> {
 public:
  CryptoTranslator()
      : TypedTranslator({.service = "MiddleendService",
                         .noun = "crypto volume",
                         .collection = "volumes",
                         .type = v1::BlockDeviceSpec::CRYPTO}) {}

 private:
  Status FillSpec(core::Transaction& txn, const wire::Crypto& object, Spec& spec) const override {
    if (object.volume_id().value() == spec.alias())
      return InvalidArgument("volume_id makes a cycle: it names the crypto volume itself");
    if (!object.key().empty()) spec.set_key(object.key());
    if (object.cipher() != wire::CRYPTO_TYPE_UNSPECIFIED)
      spec.set_cipher(static_cast<v1::BlockDeviceSpec::Cipher>(object.cipher()));
    return FillVolume(txn, object.volume_id(), *spec.mutable_base());
  }

  Status ShowAs(core::Reader& reader, const v1::BlockDevice& native, wire::Crypto& object) const override {
    object.mutable_crypto_id()->set_value(native.spec().alias());
    object.set_cipher(static_cast<wire::CryptoType>(native.spec().cipher()));
    return ShowVolumeId(reader, native.spec().base(), *object.mutable_volume_id());
  }
};

}  // namespace

void AddVolumeTranslators(Translators& all) {
  all.push_back(std::make_unique<AioTranslator>());
  all.push_back(std::make_unique<NullTranslator>());
  all.push_back(std::make_unique<CryptoTranslator>());
}

}  // namespace tutti::api::opi
