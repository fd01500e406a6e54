"""Where the catalogue's theorems are proved."""

DEFINITION = "the definition"
SMOOTH_CONVEX = "Taylor, Hendrickx and Glineur, Mathematical Programming 161 (2017)"
COMPOSITE = "Taylor, Hendrickx and Glineur, SIAM Journal on Optimization 27 (2017)"
SPLITTING = "Ryu, Taylor, Bergeling and Giselsson, SIAM Journal on Optimization 30 (2020), Section 2"
LINEAR = "Bousselmi, Hendrickx and Glineur, Interpolation conditions for linear operators (2023)"
QUADRATIC_BOUND = "Goujaud, Taylor and Dieuleveut, arXiv:2205.15033 (2022)"
