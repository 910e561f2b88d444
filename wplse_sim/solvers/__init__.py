"""Arrays in, coefficients out. Everything here minimises Σ w (y − x'b)² + λ Σ c_j pen(|b_j|)."""
