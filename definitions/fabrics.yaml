# The networks between nodes, and what NCCL needs for each at every site. A site's own `plugin` is laid over this one.
#
# title       for messages
# plugin      as in sites.yaml. Without one, NCCL needs only the verbs libraries, which the image has
# from_host   libraries that are taken from the host even where the image has its own, as only the host's drive the card
#
# From NCCL's src/plugin/net.cc and src/transport/net_ib, and aws-ofi-nccl's README and doc/efa-env-var.md.

ethernet: {title: Ethernet}
infiniband: {title: InfiniBand}
roce: {title: RoCE}

slingshot:
  title: Slingshot
  from_host: [libfabric, libcxi]
  plugin:
    # libfabric opens the last two only when it needs them.
    libraries: [libnccl-net.so, libcxi.so.1, libgdrapi.so.2]
    # What NERSC, ALCF, CSCS and Isambard all set. The last two prevent hangs.
    variables:
      NCCL_NET_GDR_LEVEL: PHB
      NCCL_CROSS_NIC: 1
      FI_CXI_DISABLE_HOST_REGISTER: 1
      FI_MR_CACHE_MONITOR: userfaultfd

efa:
  title: EFA
  # libefa and librdmacm use libibverbs's private interface, so the three must be of one release.
  from_host: [libfabric, libefa, libibverbs, librdmacm]
  plugin:
    default: true
    # Where AWS's installer puts it, on Ubuntu and on Amazon Linux, and where its older images have it.
    libraries:
      - /opt/amazon/ofi-nccl/lib*/libnccl-net*.so
      - /opt/amazon/ofi-nccl/lib/*-linux-gnu/libnccl-net*.so
      - /opt/aws-ofi-nccl/lib/libnccl-net*.so
      - /opt/amazon/efa/lib*/libfabric.so.1
      - libnccl-net.so
      - libgdrapi.so.2
    variables: {FI_PROVIDER: efa}
