#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wcast-qual"
#define __NV_CUBIN_HANDLE_STORAGE__ static
#if !defined(__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__)
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#endif
#include "crt/host_runtime.h"
#include "12_functors_and_lambdas.fatbin.c"
typedef __nv_dl_wrapper_t<__nv_dl_tag<void (*)(float *, float, float),(&     ::run), 1> ,float,float> _ZZ3runPfffEUlfE_;
static void __device_stub__Z5applyI7AtLeastEvPfT_(float *, struct AtLeast&);
static void __device_stub__Z5applyIZ3runPfffEUnvdl2_PFvS0_ffE3run1_ffEvS0_T_(float *,  _ZZ3runPfffEUlfE_&);
static void __nv_cudaEntityRegisterCallback(void **);
static void __sti____cudaRegisterAll(void) __attribute__((__constructor__));
static void __device_stub__Z5applyI7AtLeastEvPfT_(float *__par0, struct AtLeast&__par1){__cudaLaunchPrologue(2);__cudaSetupArgSimple(__par0, 0UL);__cudaSetupArg(__par1, 8UL);__cudaLaunch(((char *)((void ( *)(float *, struct AtLeast))apply<    ::AtLeast> )), 0U);}
template<> __specialization_static void __wrapper__device_stub_apply< ::AtLeast>( float *&__cuda_0,struct ::AtLeast &__cuda_1){__device_stub__Z5applyI7AtLeastEvPfT_( (float *&)__cuda_0,(struct ::AtLeast &)__cuda_1);}
static void __device_stub__Z5applyIZ3runPfffEUnvdl2_PFvS0_ffE3run1_ffEvS0_T_(float *__par0,  _ZZ3runPfffEUlfE_&__par1){__cudaLaunchPrologue(2);__cudaSetupArgSimple(__par0, 0UL);__cudaSetupArg(__par1, 8UL);__cudaLaunch(((char *)((void ( *)(float *,  _ZZ3runPfffEUlfE_))apply< ::__nv_dl_wrapper_t<__nv_dl_tag<void (*)(float *, float, float),(&     ::run), 1> ,float,float>> )), 0U);}
template<> __specialization_static void __wrapper__device_stub_apply<_ZZ3runPfffEUlfE_>( float *&__cuda_0, _ZZ3runPfffEUlfE_ &__cuda_1){__device_stub__Z5applyIZ3runPfffEUnvdl2_PFvS0_ffE3run1_ffEvS0_T_( (float *&)__cuda_0,( _ZZ3runPfffEUlfE_ &)__cuda_1);}
static void __nv_cudaEntityRegisterCallback(void **__T2){__nv_dummy_param_ref(__T2);__nv_save_fatbinhandle_for_managed_rt(__T2);__cudaRegisterEntry(__T2, ((void ( *)(float *,  _ZZ3runPfffEUlfE_))apply< ::__nv_dl_wrapper_t<__nv_dl_tag<void (*)(float *, float, float),(&     ::run), 1> ,float,float>> ), _Z5applyIZ3runPfffEUlfE_EvS0_T_, (-1));__cudaRegisterEntry(__T2, ((void ( *)(float *, struct AtLeast))apply<    ::AtLeast> ), _Z5applyI7AtLeastEvPfT_, (-1));}
static void __sti____cudaRegisterAll(void){__cudaRegisterBinary(__nv_cudaEntityRegisterCallback);}

#pragma GCC diagnostic pop
