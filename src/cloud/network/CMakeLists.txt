tutti_library(cloud_network cloud_core base protos)
