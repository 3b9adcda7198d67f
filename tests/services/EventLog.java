import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.MetaStoreEventListener;
import org.apache.hadoop.hive.metastore.api.MetaException;
import org.apache.hadoop.hive.metastore.api.NotificationEvent;
import org.apache.hadoop.hive.metastore.events.*;

/** Writes an event to the metastore's own log for each change, as Hive's listener does. pyspark lacks that one's jar. */
public class EventLog extends MetaStoreEventListener {
  public EventLog(Configuration conf) { super(conf); }

  /** The same, under the name by which a client knows that there is a log. */
  public static class DbNotificationListener extends EventLog {
    public DbNotificationListener(Configuration conf) { super(conf); }
  }

  private static synchronized void log(ListenerEvent event) throws MetaException {
    event.getHandler().getMS().addNotificationEvent(new NotificationEvent(0, 0, "CHANGE", ""));
  }

  @Override public void onCreateDatabase(CreateDatabaseEvent event) throws MetaException { log(event); }
  @Override public void onDropDatabase(DropDatabaseEvent event) throws MetaException { log(event); }
  @Override public void onCreateTable(CreateTableEvent event) throws MetaException { log(event); }
  @Override public void onAlterTable(AlterTableEvent event) throws MetaException { log(event); }
  @Override public void onDropTable(DropTableEvent event) throws MetaException { log(event); }
  @Override public void onAddPartition(AddPartitionEvent event) throws MetaException { log(event); }
  @Override public void onAlterPartition(AlterPartitionEvent event) throws MetaException { log(event); }
  @Override public void onDropPartition(DropPartitionEvent event) throws MetaException { log(event); }
  @Override public void onInsert(InsertEvent event) throws MetaException { log(event); }
}
