"""Each paper's own formulas, against values worked out on paper or by an independent library."""

import math

import numpy as np
import pytest
import pywt
from dtaidistance import dtw
from pytest import approx
from sklearn.metrics import pairwise_distances

from gateway.forecast.published import gaps, weather
from gateway.forecast.published.similarity import similarity
from trainer.methods.parts import boltzmann, screening, similarity_clusters, sparrows, wavelet_choice, weather_clusters

NAN = np.nan


def row(*values):
    return np.array([values], float)


def distances(*points):
    return pairwise_distances(np.array(points, float)[:, None])


class TestKBilstm:
    def test_similarity(self):
        # (3, 4) and (3, 0): cosine 9 / 15, distance 4. Itself: 1. Its opposite: cosine -1, distance 10.
        assert similarity(row(3, 4), np.array([[3.0, 0], [3, 4], [-3, -4]]))[0] == approx([0.6 / 5, 1, -1 / 11])

    def test_silhouette(self):
        # As (a, s, b, r): 0 has (2, 1, 11, 31), 1 has (1.5, 1, 10, 30), 3 has (2.5, 2, 8, 28),
        # 10 has (2, 2, 26/3, 21), 12 has (2, 2, 32/3, 19), 30 has (2, 2, 19, 86/3), 32 has (2, 2, 21, 92/3).
        each = [29 / 11, 28.5 / 10, 25.5 / 8, 57 / 26, 51 / 32, 80 / 57, 86 / 63]
        labels = np.array([0, 0, 0, 1, 1, 2, 2])
        assert similarity_clusters.silhouette(distances(0, 1, 3, 10, 12, 30, 32), labels) == approx(sum(each) / 7)

    def test_silhouette_of_two_clusters_uses_the_nearest_fellow(self):
        # Here r = b, so b - s wins: (10 - 1) / 10, (9 - 1) / 9, (7 - 2) / 7, and 1 for the lone sample.
        score = similarity_clusters.silhouette(distances(0, 1, 3, 10), np.array([0, 0, 0, 1]))
        assert score == approx((9 / 10 + 8 / 9 + 5 / 7 + 1) / 4)

    def test_density_counts_the_samples_inside_the_radius(self):
        # Mean distances: 4.8, 4.2, 4, 5.6, 6.2. The printed equation 10 would count those outside: 2, 2, 2, 3, 3.
        assert similarity_clusters.densities(distances(0, 1, 2, 10, 11)).tolist() == [3, 3, 3, 2, 2]

    def test_seeds_are_dense_and_apart(self):
        assert similarity_clusters.seeds(distances(0, 1, 2, 10, 11), 2) == [0, 3]

    def test_finds_three_planted_groups(self):
        planted = np.array([[5.0, 0], [-3, 4], [-3, -4]])
        samples = np.repeat(planted, 60, axis=0) + np.random.default_rng(0).normal(0, 0.3, (180, 2))
        centres = similarity_clusters.find_centres(samples, seed=0)
        assert len(centres) == 3
        assert pairwise_distances(planted, centres).min(axis=1) == approx(0, abs=0.2)

    def test_samples_that_are_all_alike_make_one_cluster(self):
        assert similarity_clusters.find_centres(np.ones((50, 3)), seed=0).tolist() == [[1, 1, 1]]


class TestPcRelm:
    def test_short_gaps_get_a_line_and_the_present_is_held(self):
        assert gaps.bridged(row(NAN, 1, NAN, NAN, 7, NAN))[0] == approx([1, 1, 3, 5, 7, 7])
        assert np.isnan(gaps.bridged(row(1, *[NAN] * 5, 7))).sum() == 5

    def test_long_gaps_come_from_the_day_with_the_same_weather(self):
        values = np.repeat([3.0, 8, 5, 6], 24)[None]
        values[0, 80:90] = NAN
        sky = np.repeat([0.2, 0.9, 0.5, 0.85], 24)[None]
        assert gaps.from_similar_day(values, sky)[0].tolist() == [6] * 8 + [8] * 10 + [6] * 6
        assert gaps.from_similar_day(values, sky * NAN)[0, 10] == 5

    def test_entropy_weights(self):
        # Shares (0, 0, 0, 1) have entropy 0; (0, 0, 1/2, 1/2) have ln 2 / ln 4 = 1/2. So the weights are as 1 to 1/2.
        found = weather_clusters.entropy_weights(
            {"rain": np.array([0.0, 0, 0, 8]), "light": np.array([10.0, 10, 90, 90]), "wind": np.ones(4)}
        )
        assert {name: part.weight for name, part in found.items()} == approx({"rain": 2 / 3, "light": 1 / 3})
        index = weather.weather_index({"rain": row(2, NAN, NAN), "light": row(70, 70, NAN)}, found)
        assert index[0] == approx([2 / 3 * 0.25 + 1 / 3 * 0.75, 0.75, NAN], nan_ok=True)

    def test_only_a_finished_day_or_night_is_used(self):
        def segment(hour):
            clock = (np.arange(hour - 47, hour + 1) % 24.0)[None]
            return next(
                found[0].tolist() for rows, found in weather.last_segments(clock, np.array([hour])) if len(rows)
            )

        assert segment(19) == segment(5) == list(range(7, 20))
        assert segment(6) == segment(18) == [20, 21, 22, 23, 0, 1, 2, 3, 4, 5, 6]

    def test_time_warping(self):
        # The best path pairs 1-1, 2-1 (or 2-3), 3-3, 5-3: squared costs 0 + 1 + 0 + 4.
        assert weather.warping_distance(row(1, 2, 3, 5), np.array([1.0, 3])) == approx([math.sqrt(5)])

    def test_the_gateway_warps_as_the_trainers_library_does(self):
        random = np.random.default_rng(1)
        days, night = random.random((30, 13)), random.random(11)
        assert weather.warping_distance(days, night) == approx([dtw.distance(day, night) for day in days])

    def test_the_papers_choice_of_four_clusters(self):
        davies_bouldin = {2: 0.0455, 3: 0.7, 4: 0.5608, 5: 0.8, 6: 0.9}
        assert weather_clusters.choose_count(davies_bouldin, {1: 100, 2: 70, 3: 42, 4: 15, 5: 12, 6: 10}) == 4
        assert weather_clusters.choose_count(davies_bouldin, {1: 100, 2: 20, 3: 17, 4: 15, 5: 12, 6: 10}) == 2

    def test_varimax_undoes_a_turn_of_30_degrees(self):
        simple = np.array([[0.9, 0], [0.8, 0], [0, 0.7], [0, 0.9]])
        turn = np.array([[math.sqrt(3) / 2, 0.5], [-0.5, math.sqrt(3) / 2]])
        assert screening.varimax(simple @ turn) == approx(simple, abs=1e-6)

    def test_screening_drops_a_column_that_only_mixes_the_others(self):
        light, wind, noise = np.random.default_rng(0).normal(size=(3, 500))
        columns = {"light": light, "temp": light + 0.1 * noise, "wind": wind, "humidity": light + wind}
        assert screening.by_components(columns) == ["light", "temp", "wind"]


class TestSsaLstm:
    def test_lagrange_recovers_a_cubic(self):
        assert gaps.lagrange(row(0, 1, NAN, NAN, 64, 125))[0] == approx([0, 1, 8, 27, 64, 125])

    def test_lagrange_does_not_extrapolate(self):
        assert gaps.lagrange(row(0, 1, 8, 27, NAN, NAN))[0, -2:] == approx([27, 27])

    def test_sparrow_moves(self):
        place, other = np.array([0.4, -0.8]), np.array([0.2, 0.4])
        assert sparrows.produce(place, 2, 4, alarm=0.1, alpha=0.5, normal=9) == approx([0.147152, -0.294304], abs=1e-6)
        assert sparrows.produce(place, 2, 4, alarm=0.9, alpha=0.5, normal=0.3) == approx([0.7, -0.5])
        # exp(-0.2 / 4) and exp(1.2 / 4), halved.
        assert sparrows.starve(place, 2, other, normal=0.5) == approx([0.475615, 0.674929], abs=1e-6)
        # |difference| = (0.2, 1.2), and A = (1, -1) has the pseudo-inverse (0.5, -0.5): a step of -0.5.
        assert sparrows.follow(place, other, np.array([1, -1])) == approx([-0.3, -0.1])
        assert sparrows.scout(place, other, normal=-0.5) == approx([0.1, -0.2])


class TestPsoMdbn:
    def test_haar_denoising(self):
        # The pairs differ by 1, 1, 1 and 10. Noise 1 / 0.6745 times sqrt(2 ln 8) gives a threshold of 3.0235.
        window = row(1, 2, 4, 3, 5, 6, 0, 10)
        smooth = [1.5, 1.5, 3.5, 3.5, 5.5, 5.5]
        assert wavelet_choice.denoiser(8, "haar", 1, "universal", "hard")(window)[0] == approx(
            [*smooth, 0, 10], abs=1e-4
        )
        soft = wavelet_choice.denoiser(8, "haar", 1, "universal", "soft")(window)[0]
        assert soft == approx([*smooth, 1.51174, 8.48826], abs=1e-4)

    @pytest.mark.parametrize("shrinkage", wavelet_choice.SHRINKAGES)
    @pytest.mark.parametrize("wavelet", ["db2", "sym3"])
    def test_the_matrices_denoise_as_pywavelets_does(self, wavelet, shrinkage):
        window = np.random.default_rng(0).normal(size=24).cumsum()
        coarse, *details = pywt.wavedec(window, wavelet, level=2)
        threshold = np.median(np.abs(details[-1])) / 0.6745 * (0.3936 + 0.1829 * math.log2(24))
        expected = pywt.waverec([coarse, *(pywt.threshold(d, threshold, shrinkage) for d in details)], wavelet)
        assert wavelet_choice.denoiser(24, wavelet, 2, "minimax", shrinkage)(window[None])[0] == approx(
            expected, abs=1e-5
        )

    def test_the_trial_is_orthogonal_and_finds_a_combination_that_it_never_ran(self):
        runs = wavelet_choice.L9
        assert all(len({(run[i], run[j]) for run in runs}) == 9 for i in range(4) for j in range(i))
        assert [2, 0, 1, 1] not in runs.tolist()
        assert wavelet_choice.best_settings((runs != [2, 0, 1, 1]).sum(axis=1).astype(float)) == [2, 0, 1, 1]

    def test_the_chosen_denoiser_removes_noise(self):
        noisy = 5 + np.random.default_rng(0).normal(0, 1, (300, 25))
        chosen = wavelet_choice.choose_denoiser(noisy[:, :24], noisy[:, 24])
        assert chosen(noisy[:, :24])[:, -1].std() < 0.6

    def test_a_step_of_contrastive_divergence(self):
        # v = 2 and w = ln 3 / 2 give h = 3/4. It fires, so the echo is w = 0.549306, and its h is 0.574867.
        machine = boltzmann.Machine(row(math.log(3) / 2), np.zeros(1), np.zeros(1), gaussian=True)
        machine.learn(row(2), rate=0.1, draws=row(0.5))
        assert machine.weights.item() == approx(0.549306 + 0.1 * (2 * 0.75 - 0.549306 * 0.574867), abs=1e-5)
        assert machine.visible_bias.item() == approx(0.145069, abs=1e-5)
        assert machine.hidden_bias.item() == approx(0.017513, abs=1e-5)

    def test_pretraining_learns_to_reconstruct(self):
        random = np.random.default_rng(0)
        samples = random.normal(size=(2000, 2)) @ random.normal(size=(2, 12))
        first, _ = boltzmann.pretrain(samples, (16, 8), seed=0)
        assert np.square(first.visible(first.hidden(samples)) - samples).mean() < 0.3 * samples.var()


class TestLdoLstm:
    def test_correlation_screening(self):
        do, noise = np.random.default_rng(0).normal(size=(2, 2000))
        assert screening.by_correlation({"ph": do + noise, "rain": noise, "ammonia": -do}, do) == ["ph", "ammonia"]
