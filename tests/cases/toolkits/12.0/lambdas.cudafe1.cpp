# 1 "12_functors_and_lambdas.cu"
#pragma GCC diagnostic ignored "-Wunused-local-typedefs"
# 1
#pragma GCC diagnostic push
# 1
#pragma GCC diagnostic ignored "-Wunused-variable"
# 1
#pragma GCC diagnostic ignored "-Wunused-function"
# 1
static char __nv_inited_managed_rt = 0; static void **__nv_fatbinhandle_for_managed_rt; static void __nv_save_fatbinhandle_for_managed_rt(void **in){__nv_fatbinhandle_for_managed_rt = in;} static char __nv_init_managed_rt_with_module(void **); static inline void __nv_init_managed_rt(void) { __nv_inited_managed_rt = (__nv_inited_managed_rt ? __nv_inited_managed_rt                 : __nv_init_managed_rt_with_module(__nv_fatbinhandle_for_managed_rt));}
# 1
#pragma GCC diagnostic pop
# 1
#pragma GCC diagnostic ignored "-Wunused-variable"

# 1
# 1
# 4 "12_functors_and_lambdas.cu"
struct AtLeast { 
# 5
float floor; 
# 6
float operator()(float v) const {int volatile ___ = 1;(void)v;::exit(___);}
#if 0
# 6
{ return fmaxf(v, floor); } 
#endif
# 7 "12_functors_and_lambdas.cu"
}; 
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

# 9
template< class F> static void 
# 10
__wrapper__device_stub_apply(float *&values, F &f) { ::cudaLaunchKernel(0, 0, 0, 0, 0, 0);}
#pragma GCC diagnostic pop

#if 0
# 10
{ 
# 11
(values[__device_builtin_variable_threadIdx.x]) = f(values[__device_builtin_variable_threadIdx.x]); 
# 12
} 
#endif
# 9 "12_functors_and_lambdas.cu"
template< class F> void 
# 10
apply(float *values, F f) {__wrapper__device_stub_apply<F>(values,f);
# 12
return;}
#if 0
# 10
{ 
# 11
(values[__device_builtin_variable_threadIdx.x]) = f(values[__device_builtin_variable_threadIdx.x]); 
# 12
} 
#endif
# 14 "12_functors_and_lambdas.cu"
void run(float *values, float gain, float bias) { 
# 15
(__cudaPushCallConfiguration(1, 32)) ? (void)0 : apply(values, AtLeast{(0.0F)}); 
# 16
(__cudaPushCallConfiguration(1, 32)) ? (void)0 : apply(values, __nv_dl_wrapper_t< __nv_dl_tag<void (*)(float * values, float gain, float bias),(& ::run),1> , typename __nvdl_remove_ref<decltype(gain)>::type, typename __nvdl_remove_ref<decltype(bias)>::type>( __nv_dl_tag<void (*)(float * values, float gain, float bias),(& ::run),1> {} , gain, bias) 
#if 0
[=](float 
# 16
v) 
{ }
#if 0
# 16
{ 
# 17
return (v * (gain)) + (bias); 
# 18
} 
#endif
#endif
); 
# 19 "12_functors_and_lambdas.cu"
} 

