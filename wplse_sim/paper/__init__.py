"""All that is particular to Wagener and Dette (2011).

J. Wagener and H. Dette, "Bridge estimators and the adaptive Lasso under heteroscedasticity", SFB 823 Discussion Paper
20/2011. published.csv holds its Tables 1-7, read from a scanned copy.
"""
