// The image that `vm launch` makes of a file. It is named after the file's checksum, so the same contents
// are imported once in a project, under whatever path and however many launches run at the same time.
#pragma once

#include "cli/commands/disk_file.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::cli {

class FileImage {
 public:
  static StatusOr<FileImage> Of(Session& session, const std::string& project, const std::string& path);

  const std::string& name() const { return wanted_.metadata().name(); }

  bool IsReady() const;

  // Imports the file, or waits for whoever is importing it.
  Status Import();

  // Deletes the image if this object imported it.
  void Undo();

 private:
  FileImage(Session& session, DiskFile file) : session_(session), file_(std::move(file)) {}

  StatusOr<v1::Image> Find() const;
  StatusOr<v1::Image> FindOrCreate();
  Status TryImport();
  StatusOr<MessagePtr> UploadOrWait(const v1::Image& image);

  Session& session_;
  DiskFile file_;
  v1::Image wanted_;
  std::optional<v1::Image> created_;
};

}  // namespace tutti::cli
