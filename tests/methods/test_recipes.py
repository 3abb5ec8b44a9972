"""Every method from a log to the running daemon. The only file of these tests that imports TensorFlow."""

import shutil
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

from gateway.cli import pondcast
from gateway.core.errors import InputError
from gateway.core.forecast import Site
from gateway.forecast.bundle import load_bundle
from gateway.forecast.forecaster import Forecaster
from gateway.store.writer import Store
from tests.methods.ponds import day, farm_log
from tests.rig.farm import Farm
from tests.rig.programs import eventually
from trainer.cases import all_cases, split
from trainer.forecasts import forecast_table, run_over
from trainer.methods import best, k_bilstm, ldo_lstm, pso_mdbn, ssa_lstm
from trainer.methods.parts.training_data import TrainingData
from trainer.pond_logs import pond_logs_of, samples_of
from trainer.task import Task
from trainer.training import run_fitted, train_model

LOG = farm_log()
NORTH = LOG[LOG["pond"] == "north"]
FORECASTERS = {"k-bilstm": "do", "pc-relm": "do", "ssa-lstm": "do", "pso-mdbn": "ammonia"}


def run(*arguments):
    return CliRunner().invoke(pondcast, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module", autouse=True)
def tiny():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        patch.setattr(k_bilstm, "EPOCHS", 4)
        patch.setattr(k_bilstm, "OWN_EPOCHS", 1)
        patch.setattr(ssa_lstm, "EPOCHS", 5)
        patch.setattr(best, "CANDIDATES", ("pc-relm", "median"))
        for method in (ssa_lstm, pso_mdbn):
            patch.setattr(method, "SEARCH", replace(method.SEARCH, tries=2))
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    LOG.to_csv(folder / "log.csv", index=False)
    for method in FORECASTERS:
        run("train", folder / "log.csv", "--until", day(13), "--method", method, "--out", folder / method)
    shutil.copy(folder / "pso-mdbn", folder / "all")
    for method in ("ldo-lstm", "pc-relm"):
        run("train", folder / "log.csv", "--until", day(13), "--method", method, "--into", folder / "all")
    return folder


def scored(forecasts, variable):
    rows = forecasts[forecasts["variable"] == variable]
    rows = rows.assign(time=pd.to_datetime(rows["origin"]) + pd.to_timedelta(rows["horizon_min"], unit="min"))
    return rows.merge(LOG.rename(columns={variable: "truth"})[["pond", "time", "truth"]])


@pytest.mark.parametrize(("method", "variable"), FORECASTERS.items())
class TestForecasters:
    def test_backtest_beats_persistence_within_its_band(self, folder, method, variable):
        run("backtest", folder / method, folder / "log.csv", "--from", day(13), "--out", folder / "out.csv")
        rows = scored(pd.read_csv(folder / "out.csv"), variable)
        persistence = np.mean([LOG.groupby("pond")[variable].diff(2 * hours).abs().mean() for hours in range(1, 13)])
        assert rows["origin"].nunique() >= 70
        assert (rows["q50"] - rows["truth"]).abs().mean() < 0.4 * persistence
        assert 0.5 < rows["truth"].between(rows["q10"], rows["q90"]).mean() < 0.98

    def test_later_readings_change_no_forecast(self, folder, method, variable):
        log = NORTH[NORTH["time"].between(day(12), day(15))].drop(index=range(13 * 48 + 3, 13 * 48 + 18))
        whole, cut = (
            forecast_table(run_over(load_bundle(folder / method), table, day(13)), table)
            for table in (log, log[log["time"] <= day(13) + pd.Timedelta(hours=14)])
        )
        assert len(cut) > 50
        assert whole[: len(cut)].equals(cut)

    def test_the_other_probes_may_fail_or_run_wild(self, folder, method, variable):
        log = NORTH[NORTH["time"].between(day(10), day(14))][["time", "pond", variable]].assign(temp=500.0)
        rows = scored(forecast_table(run_over(load_bundle(folder / method), log, day(13)), log), variable)
        assert rows["origin"].nunique() == 25
        assert (rows["q50"] - rows["truth"]).abs().mean() < 0.6 * LOG[variable].std()


def test_the_graph_answers_as_the_keras_networks_do():
    task = Task(*split(all_cases(pond_logs_of(LOG), "do")), "do", 0, None, print)
    data = TrainingData.of(task)
    dataset = k_bilstm.prepare(data)
    common = k_bilstm.train_common(data, dataset)
    experts = [common.copy() for _ in dataset.groups]
    for number, expert in enumerate(experts):
        expert.model.layers[-1].bias.assign_add(np.full(dataset.outputs, number, np.float32))
    panel = k_bilstm.ClusterExperts(dataset, experts)
    fitted = panel.fitted()
    assert len(np.unique(dataset.validation.group)) > 1
    assert {"LSTM", "Softmax"} <= {node.op_type for node in fitted.graph.graph.node}
    answers = run_fitted(fitted, replace(task.validation, settings=fitted.settings))[..., 0]
    assert answers == approx(panel.predict(data.validation.hours), abs=1e-3)


def test_ammonia_defaults_to_the_method_that_validates_best(folder):
    said = run("train", folder / "log.csv", "--target", "ammonia", "--out", folder / "best").splitlines()
    errors = {line.split(":")[0]: float(line.split()[-2]) for line in said if ": validation error" in line}
    assert len(set(errors.values())) == 2
    assert f"Keeping {min(errors, key=errors.get)}." in said
    assert load_bundle(folder / "best").models["ammonia"].card.validation["mae"] == approx(min(errors.values()))


def test_the_low_oxygen_loss():
    def loss(truth, estimate):
        return float(ldo_lstm.low_do_loss(np.array([truth], np.float32), np.array([estimate], np.float32)))

    assert loss(10, 8) == approx(1 * 0.7 * 2 / 10)
    # A third of the way down from 8.5, the sine is 1/2. At zero it is 1, and the divisor stays at 4.5.
    assert loss(17 / 3, 5) == approx((1.2 + 0.5) * 0.6 * (2 / 3) / (17 / 3))
    assert loss(0, 0.9) == approx((1.5 + 1) * 0.5 * 0.9 / 4.5)


class TestSoftSensor:
    @pytest.fixture
    def watch(self, folder):
        bundle = load_bundle(folder / "all")
        bundle = replace(bundle, models={"estimate": bundle.models["estimate"]})

        def watch(log):
            rows = [
                (pd.Timestamp(each.origin, unit="s"), each.estimate and each.estimate.q50, each.drift)
                for each in run_over(bundle, log[log["time"] >= day(4)], day(12))
            ]
            return pd.DataFrame(rows, columns=["time", "estimate", "drift"]).set_index("time").astype(float)

        return watch

    @staticmethod
    def fault(since, change, log=NORTH):
        return log.assign(do=log["do"].where(log["time"] < since, change(log["do"])))

    @pytest.mark.parametrize("lost", [0, 12], ids=["never there", "lost for four days"])
    def test_it_estimates_without_the_probe(self, watch, lost):
        seen = watch(self.fault(day(lost), lambda do: np.nan))
        assert len(seen) >= 96
        assert (seen["estimate"] - NORTH.set_index("time")["do"]).abs().mean() < 0.6
        assert seen["drift"].isna().all()

    def test_it_does_not_follow_a_drifting_probe_and_reports_it(self, watch):
        sound, drifting = watch(NORTH), watch(self.fault(day(13), lambda do: do + 2))
        assert drifting["estimate"].equals(sound["estimate"])
        assert sound["drift"].isna().all()
        first = drifting["drift"].first_valid_index()
        assert day(13) + pd.Timedelta(hours=2) < first < day(14)
        assert drifting["drift"][first:].notna().all()
        assert drifting["drift"].iloc[-1] == approx(2, abs=0.5)

    def test_the_report_ends_once_the_probe_is_cleaned(self, watch):
        seen = watch(self.fault(day(13), lambda do: NORTH["do"], self.fault(day(11), lambda do: do / 2)))
        assert seen["drift"][day(13)] < -2
        assert seen["drift"][day(14) :].isna().all()

    def test_a_lost_probe_is_remembered_unless_it_was_suspect(self, watch):
        never = watch(self.fault(day(0), lambda do: np.nan))["estimate"][day(14.1) :]
        sound = watch(self.fault(day(14), lambda do: np.nan))["estimate"][day(14.1) :]
        suspect = watch(self.fault(day(14), lambda do: np.nan, self.fault(day(11), lambda do: do + 3)))
        assert not sound.equals(never)
        assert suspect["estimate"][day(14.1) :].equals(never)

    def test_it_says_nothing_once_every_other_probe_is_silent(self, watch):
        seen = watch(NORTH.assign(**dict.fromkeys(["ph", "temp", "ammonia", "light"], np.nan)))
        assert seen["estimate"].isna().all()

    def test_a_restart_does_not_lose_the_report(self, folder):
        forecaster = Forecaster(load_bundle(folder / "all"), {"north": Site()})
        log = self.fault(day(13), lambda do: do + 2)
        for sample in samples_of(log[log["time"] <= day(15)]):
            forecaster.observe(sample)
        assert forecaster.forecast("north", day(15).timestamp()).drift == approx(2, abs=0.5)

    def test_a_log_of_oxygen_alone_is_refused(self):
        with pytest.raises(InputError, match="record pH"):
            train_model(pond_logs_of(LOG[["time", "pond", "do"]]), "ldo-lstm", "estimate")


@pytest.mark.parametrize("name", ["k-bilstm", "ssa-lstm", "all"])
def test_the_daemon_publishes_its_forecasts(folder, tmp_path, broker, listener, name):
    with Farm(tmp_path, broker, settings=f'bundle = "{folder / name}"') as farm:
        store = Store(farm.state_dir)
        for sample in samples_of(farm_log(3, ["north"], start=pd.Timestamp(time.time() - 3 * 86_400, unit="s"))):
            store.add_sample(sample)
        store.close()
        farm.spawn()
        forecast = eventually(lambda: listener.json("pondcast/test/north/forecast"))[0]
    assert forecast["bundle"] == load_bundle(folder / name).name
    assert forecast["scenarios"]
    assert bool(forecast.get("ammonia")) == bool(forecast.get("estimate")) == (name == "all")
