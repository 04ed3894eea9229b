namespace outer::inner {
template <class T> __global__ void in_header(T *p);
template <class T> __global__ void in_header(T *__restrict__ p) { *p = 1; }
}
