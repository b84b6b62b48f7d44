"""Group norm and batch norm, against NumPy in float64. `ArrayCases` supplies the arrays."""

import numpy as np
from numpy.testing import assert_array_equal

import ck_device_ops as ck
from sweep_cases import TOLERANCES


def random_batches(seed, count):
    """Shapes with 0 to 3 spatial dimensions, and a count of groups for each."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        groups, batch = int(random.integers(1, 5)), int(random.integers(2, 5))
        image = random.choice([1, 2, 3, 7, 8], random.integers(0, 4)).tolist()
        yield (batch, groups * int(random.choice([1, 2, 3, 8])), *image), groups


def standardized(x, axis, eps):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + eps)


def per_channel(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


class ChannelNormCases:
    def channel_problems(self, seed):
        """x, its groups, a weight and a bias, their effect, and the type's name."""
        for i, (shape, groups) in enumerate(random_batches(seed, 32)):
            dtype, last = list(TOLERANCES)[i % 4], i % 3 > 0
            x = (
                self.channels_last(self.normal, shape, dtype)
                if last
                else self.normal(*shape, dtype=dtype)
            )
            own = dtype if i % 8 < 4 else "float32"
            weight, bias = (self.normal(shape[1], dtype=own) if i % n else None for n in (5, 7))

            def affine(y, weight=weight, bias=bias):
                y = y if weight is None else y * per_channel(self.values(weight), y)
                return y if bias is None else y + per_channel(self.values(bias), y)

            yield x, groups, (weight, bias), affine, dtype

    def test_random_group_norms(self):
        for x, groups, parameters, affine, dtype in self.channel_problems(1):
            with self.subTest(shape=x.shape, groups=groups, dtype=dtype):
                rows = standardized(self.values(x).reshape(len(x), groups, -1), -1, 0.1)
                y = ck.group_norm(x, groups, *parameters, 0.1)
                self.assert_like(y, x, affine(rows.reshape(x.shape)), TOLERANCES[dtype])
                self.assertEqual(self.is_channels_last(y), self.is_channels_last(x))

    def test_random_batch_norms(self):
        for x, _, parameters, affine, dtype in self.channel_problems(2):
            values, others = self.values(x), (0, *range(2, x.ndim))
            own = "float32" if x.shape[1] % 2 else dtype
            running = self.normal(x.shape[1], dtype=own), abs(self.normal(x.shape[1], dtype=own))
            mean, variance = (self.values(each).copy() for each in running)
            with self.subTest(shape=x.shape, dtype=dtype, training=False):
                y = ck.batch_norm(x, *running, *parameters, eps=0.1)
                exact = (values - per_channel(mean, x)) / np.sqrt(per_channel(variance, x) + 0.1)
                self.assert_like(y, x, affine(exact), TOLERANCES[dtype])
                self.assertEqual(self.is_channels_last(y), self.is_channels_last(x))
                assert_array_equal(list(map(self.values, running)), [mean, variance])
            with self.subTest(shape=x.shape, dtype=dtype, training=True):
                exact = affine(standardized(values, others, 0.1))
                for statistics in (running, (None, None)):
                    y = ck.batch_norm(x, *statistics, *parameters, True, 0.25, 0.1)
                    self.assert_like(y, x, exact, TOLERANCES[dtype])
                    self.assertEqual(self.is_channels_last(y), self.is_channels_last(x))
                batch = values.mean(others), values.var(others, ddof=1)
                for array, old, new in zip(running, (mean, variance), batch, strict=True):
                    self.assert_like(array, array, 0.75 * old + 0.25 * new, TOLERANCES[own])

    def test_channel_norms_of_views(self):
        x, memory = self.normal(5, 13, 9)[::2, 1::2, 1:], self.poison(6, 3)
        memory[:, :2] = 1
        weight, values = self.normal(12)[::2], self.values(x)
        rows = standardized(values.reshape(3, 2, -1), -1, 1e-5).reshape(x.shape)
        self.assert_like(ck.group_norm(x, 2, weight), x, rows * self.values(weight)[:, None])
        y = ck.batch_norm(x, memory[:, 0], memory[:, 1], training=True, momentum=1)
        self.assert_like(y, x, standardized(values, (0, 2), 1e-5))
        updated = [values.mean((0, 2)), values.var((0, 2), ddof=1), np.full(6, np.nan)]
        self.assert_like(memory, x, np.transpose(updated))

    def test_vectors_that_straddle_channels_take_the_statistics_of_both(self):
        names = [name for name in ck.instances("elementwise") if name.endswith("f16_straddling")]
        self.assertTrue(names)
        for name in names:
            dtype = "bfloat16" if "bf16" in name else "float16"
            for shape in ((3, 8, 3, 3), (8, 3, 197)):
                with self.subTest(name, shape=shape):
                    x, mean = self.normal(*shape, dtype=dtype), self.normal(shape[1])
                    variance = abs(self.normal(shape[1])) + 1
                    y = ck.batch_norm(x, mean, variance, eps=0, instance=name)
                    centred = self.values(x) - per_channel(self.values(mean), x)
                    exact = centred / np.sqrt(per_channel(self.values(variance), x))
                    self.assert_like(y, x, exact, TOLERANCES[dtype])

    def test_a_channel_that_many_blocks_share_is_counted_once(self):
        x, mean, variance = self.normal(3, 2, 40001) + 100, *self.array(np.ones((2, 2)), "float32")
        ck.batch_norm(x, mean, variance, training=True, momentum=0.5)
        self.assert_like(mean, x, (1 + self.values(x).mean((0, 2))) / 2)
        self.assert_like(variance, x, (1 + self.values(x).var((0, 2), ddof=1)) / 2)

    def test_an_empty_batch_leaves_the_running_statistics(self):
        for shape in ((0, 3, 4), (2, 3, 0)):
            running = self.array(np.ones((2, 3)), "float32")
            self.assertEqual(
                ck.batch_norm(self.normal(*shape), *running, training=True).shape, shape
            )
            assert_array_equal(self.values(running), 1)

    def test_nan_stays_in_its_group_or_channel(self):
        x = self.normal(2, 4, 3)
        x[1, 2, 0] = np.nan
        group, channel = np.zeros((2, 2, 4, 3), bool)
        group[1, 2:] = channel[:, 2] = True
        assert_array_equal(np.isnan(self.values(ck.group_norm(x, 2))), group)
        y = ck.batch_norm(x, None, None, training=True)
        assert_array_equal(np.isnan(self.values(y)), channel)

    def test_bad_channel_norms(self):
        x, (mean, variance) = self.normal(2, 6, 3), self.normal(2, 6)
        whole = self.operand(6, dtype="int32")

        def train(*arguments, **options):
            return lambda: ck.batch_norm(*arguments, training=True, **options)

        self.assert_refused(
            (lambda: ck.group_norm(mean, 2), ValueError, r"must be \[batch, channels, ...\]"),
            (lambda: ck.group_norm(x, 4), ValueError, "do not divide into 4 groups"),
            (lambda: ck.group_norm(x, 0), ValueError, "num_groups is 0"),
            (lambda: ck.group_norm(x, 2.0), TypeError, "num_groups must be an int"),
            (lambda: ck.group_norm(x, 2, mean[:3]), ValueError, "weight has .* x has 6 channels"),
            (lambda: ck.group_norm(x, 2, eps=-1), ValueError, "eps is -1"),
            (lambda: ck.batch_norm(x, None, None), ValueError, "needs training=True"),
            (lambda: ck.batch_norm(x, mean, variance, eps=-1), ValueError, "eps is -1"),
            (lambda: ck.batch_norm(x, mean, variance, bias=x), ValueError, "bias has the shape"),
            (train(x, mean, None), ValueError, "both be arrays, or both None"),
            (train(x, mean, variance[:5]), ValueError, r"running_var has the shape \(5,\)"),
            (train(x, mean, whole), TypeError, "running_var has the type int32"),
            (train(x, mean, mean), ValueError, "running_var may overlap running_mean"),
            (train(x, mean, variance, mean), ValueError, "running_mean may overlap weight"),
            (train(x[:1, :, :1], mean, variance), ValueError, "more than one value in a channel"),
            (train(x, mean, variance, momentum=None), TypeError, "momentum must be a float"),
        )
