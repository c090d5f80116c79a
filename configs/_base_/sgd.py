# The original Faster R-CNN's optimisation.
total_batch_size = 1
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=0.0001))
