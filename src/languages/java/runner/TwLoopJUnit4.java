import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs tests with JUnit 4. Arguments: the file for the records, then CLASS[#METHOD]s. */
public final class TwLoopJUnit4 extends RunListener {
  private final StringBuffer records = new StringBuffer();
  private final Set<Description> recorded = new HashSet<>();

  public static void main(String[] arguments) throws Exception {
    TwLoopJUnit4 listener = new TwLoopJUnit4();
    JUnitCore core = new JUnitCore();
    core.addListener(listener);
    for (String test : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      String[] names = test.split("#");
      Request whole =
          Request.aClass(Class.forName(names[0], false, TwLoopJUnit4.class.getClassLoader()));
      core.run(names.length == 1 ? whole : whole.filterWith(named(names[1])));
    }
    Files.write(Paths.get(arguments[0]), listener.records.toString().getBytes("UTF-8"));
    System.exit(0);
  }

  private static Filter named(String method) {
    return new Filter() {
      @Override
      public boolean shouldRun(Description test) {
        String name = test.getMethodName();
        return name == null
            ? test.getChildren().stream().anyMatch(this::shouldRun)
            : name.equals(method) || name.startsWith(method + "[");
      }

      @Override
      public String describe() {
        return method;
      }
    };
  }

  @Override
  public void testIgnored(Description test) {
    record(test, "skipped", "");
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    record(failure.getDescription(), "skipped", "");
  }

  @Override
  public void testFailure(Failure failure) {
    String outcome = failure.getException() instanceof AssertionError ? "failure" : "error";
    record(failure.getDescription(), outcome, failure.getTrace());
  }

  @Override
  public void testFinished(Description test) {
    record(test, "passed", "");
  }

  /** A test's first outcome stands: one that failed also finishes. */
  private synchronized void record(Description test, String outcome, String trace) {
    if (recorded.add(test)) {
      String name = test.getMethodName() == null ? "" : test.getMethodName().replace('\0', ' ');
      String text = trace.replace('\0', ' ');
      records.append(String.join("\0", test.getClassName(), name, outcome, text, ""));
    }
  }
}
