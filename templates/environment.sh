# shellcheck shell=sh disable=SC2034
# Apptainer passes the host's variables in, and these would change what runs. It would bring back an unset one, and
# drops one that is empty and not exported. --env still sets them.
PYTHONPATH='' PYTHONHOME='' PYTHONSTARTUP='' PYTHONUSERBASE='' VIRTUAL_ENV='' LD_PRELOAD='' CONDA_PREFIX=''
CONDA_DEFAULT_ENV='' CONDA_EXE='' CONDA_PYTHON_EXE='' CONDA_SHLVL='' CONDA_BUILD_SYSROOT=''
_CONDA_PYTHON_SYSCONFIGDATA_NAME='' CFLAGS='' CXXFLAGS='' CPPFLAGS='' LDFLAGS='' C_INCLUDE_PATH=''
CPLUS_INCLUDE_PATH='' GCC_EXEC_PREFIX='' COMPILER_PATH='' LD='' AR='' AS='' FC='' F77='' F90=''
NVCC_PREPEND_FLAGS='' NVCC_APPEND_FLAGS='' NVCC_CCBIN='' CUDAHOSTCXX='' CUDACXX='' CUDA_ROOT='' CUDA_DIR=''
CUDA_INC_PATH='' CUDNN_HOME='' CUDNN_ROOT='' CUDNN_PATH='' NCCL_HOME='' NCCL_ROOT='' OPENMM_PLUGIN_DIR=''
CMAKE_PREFIX_PATH='' PKG_CONFIG_PATH=''

{{ common.exports() }}
