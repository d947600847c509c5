#include "core/matrix_product.hpp"

MLOPT_KERNELS_BEGIN

template <class Value>
void write_product(Strided<Value> left, Padded<Value> right, ProductShape shape,
                   PaddedResult<Value> result, Value floor) {
  multiply(left, right, shape,
           [result, floors = broadcast(floor)](Index row, Index column, Vector<Value> sums)
               MLOPT_INLINE_LAMBDA {
                 store(result.values + (row * result.row_stride) + column, max(floors, sums));
               });
}

template void write_product(Strided<float>, Padded<float>, ProductShape, PaddedResult<float>,
                            float);
template void write_product(Strided<double>, Padded<double>, ProductShape, PaddedResult<double>,
                            double);

void add_transposed_product(Padded<double> left, Padded<double> right, ProductShape shape,
                            PaddedResult<double> result, double factor) {
  multiply<double>({left.values, 1, left.row_stride}, right, shape,
                   [=](Index row, Index column, Doubles sums) MLOPT_INLINE_LAMBDA {
                     double* const target = result.values + (row * result.row_stride) + column;
                     store(target, load(target) + (factor * sums));
                   });
}

MLOPT_KERNELS_END
