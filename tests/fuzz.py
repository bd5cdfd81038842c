import numpy as np
def outputs_of(r):
    return [r.values] if hasattr(r,'zero_point') else list(r) if isinstance(r,tuple) else [r]
def assert_agrees(name,a,b,inputs):
    for x,y in zip(outputs_of(a),outputs_of(b)): np.testing.assert_allclose(x,y,rtol=2e-3,atol=1 if x.dtype.kind in 'iu' else 2e-3)
