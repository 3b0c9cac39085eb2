tutti_library(api_native
  api_http
  api_transport
  cloud_compute
  cloud_hosting
  cloud_iam
  cloud_storage
)
