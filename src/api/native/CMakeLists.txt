tutti_library(api_native
  api_transport
)
