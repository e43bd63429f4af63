import org.apache.atlas.ApplicationProperties;
import org.apache.atlas.AtlasClientV2;
import org.apache.atlas.hive.bridge.HiveMetaStoreBridge;
import org.apache.hadoop.hive.conf.HiveConf;

/** Runs Atlas's importer, whose own main asks for the login on a terminal. Arguments: URL USER PASSWORD DATABASE. */
public class StockImporter {
    public static void main(String[] args) throws Exception {
        AtlasClientV2 atlas = new AtlasClientV2(new String[] {args[0]}, new String[] {args[1], args[2]});
        new HiveMetaStoreBridge(ApplicationProperties.get(), new HiveConf(), atlas).importHiveMetadata(args[3], null, true);
        System.exit(0);
    }
}
