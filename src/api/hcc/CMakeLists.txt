tutti_library(api_hcc api_transport)
