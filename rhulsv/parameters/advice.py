"""What the menus say of each choice of a setting, beside its title."""

MACHINES = {
    "auto": "Text labels, or at most 10 whole numbers, are classes. Fractions are numbers to predict.",
    "pattern": "Tells two classes apart.",
    "multiclass": "Tells three or more classes apart, with several two-class machines.",
    "regression": "Predicts a number, such as a price or an age.",
    "novelty": "Learns what the training data look like, ignoring labels, and marks new rows that differ.",
}
KERNELS = {
    "linear": "A flat boundary, with a weight for each attribute. The fastest, and best for text.",
    "vovk_infinite": "A polynomial of every degree at once. Examples must be shorter than 1; auto scaling sees to it.",
    "auto": "blend on learned scales; rbf where that predicts better or gamma is given; linear for text. Try it first.",
    "rbf": "Examples are alike when they are near each other. It suits attributes of one kind, such as pixels.",
    "matern": "Like the radial basis function, but it allows sharper bends.",
    "blend": "A smooth kernel plus one that follows single columns, each on its own learned scales. It suits tables.",
    "sigmoid": "tanh of the dot product. Not a true kernel, so the optimum may be only a local one.",
    "spline": "Piecewise cubic curves, with no parameter to choose. Attributes must not be negative.",
    "poly": "(dot product / scale factor + threshold) to the degree.",
    "laplacian": "Like the radial basis function, but on summed absolute differences, so less smooth.",
    "chi2": "For counts and histograms. Attributes must not be negative.",
    "ard": "A radial basis function in which each attribute has its own length scale.",
    "precomputed": "The data files hold kernel values in place of attributes.",
    "spectrum": "For DNA, RNA or protein: sequences are alike when they share runs of letters.",
    "gapped": "Like spectrum, but some letters of a run may differ. It is chosen by itself for sequences.",
    "weisfeiler_lehman": "For graphs: they are alike when their nodes have like surroundings. It is chosen by itself.",
}
LOSSES = {
    "linear": "The cost of an error grows in proportion to it. This is the usual SVM, and minds outliers less.",
    "squared": "The cost grows as the square of the error, which often suits smooth targets with little noise.",
    "logistic": "Logistic regression, for classes and the linear kernel. It gives probabilities of its own.",
    "tune": "Linear and squared are tried on held-out rows, even if C and gamma are numbers.",
    "auto": "tune if C and gamma are tuned, and else linear; squared with the L1 penalty.",
}
CHUNKINGS = {
    "auto": "Suits any size. The choice changes the speed of training, not the machine.",
    "none": "The optimizer gets all examples at once. Only for small sets: the whole kernel matrix is held.",
    "sporty": "The chunk keeps the support vectors, and takes in more of the other examples each round.",
    "posh": "A working set of fixed size, a part of which is exchanged each round.",
}
PENALTIES = {
    "l2": "Keeps all weights small. This is the usual SVM.",
    "l1": "Sets most weights to zero, and so picks out the columns that matter. It needs the linear kernel.",
}
